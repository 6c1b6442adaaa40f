import { describe } from "vitest";
import { lacksBrowser } from "../support/programs.js";
import { testActions } from "./suites/actions.js";
import { testBasics } from "./suites/basics.js";
import { testConversations } from "./suites/conversations.js";
import { testDisplay } from "./suites/display.js";
import { testReadOnly } from "./suites/read-only.js";
import { testReloads } from "./suites/reloads.js";
import { testSearch } from "./suites/search.js";
import { testWaits } from "./suites/waits.js";
import { shareInspector } from "./support.js";

// The suites lie in files of their own, and run from here so that they share one browser and one server.
describe.skipIf(lacksBrowser())("the inspector", { timeout: 60_000 }, () => {
  const inspector = shareInspector();
  describe("basics", () => testBasics(inspector));
  describe("does what the user meant", () => testActions(inspector));
  describe("shows what is so", () => testDisplay(inspector));
  describe("search", () => testSearch(inspector));
  describe("conversations", () => testConversations(inspector));
  describe("waits", () => testWaits(inspector));
  describe("read-only", () => testReadOnly(inspector));
  // These end the server's process, and the last changes its file.
  describe("reloads", () => testReloads(inspector));
});

import "../clock.js";
import { test } from "vitest";
import { checkDeterminism, search } from "../search.js";
import { generate } from "./generate.js";
import { simulate } from "./simulate.js";

test("rival runners do all that is due, once and in order, whatever befalls them", { timeout: 0 }, () =>
  search({ generate, simulate }, 200),
);

test("a seed decides all that happens", { timeout: 0 }, () => checkDeterminism({ generate, simulate }));

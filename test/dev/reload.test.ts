import { renameSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createProject, type Dev, startDev } from "./support.js";

const GRAPH = `
  import { lastValue, START, StateGraph } from "stepgraph";
  import { work } from "./work.js";
  export default new StateGraph({ text: lastValue<string>().optional() })
    .addNode("work", async () => ({ text: await work() }))
    .addEdge(START, "work")
    .compile();`;
const returning = (text: string) => `export const work = () => "${text}";`;

const project = createProject({ "graph.ts": GRAPH, "work.ts": "export const work = (: => 1;" });
let dev: Dev;
let client: Client;
beforeAll(async () => {
  dev = await startDev(project.folder);
  client = new Client({ apiUrl: dev.url, callerOptions: { maxRetries: 0 } });
});
afterAll(() => dev.stop().then(project.remove));

const save = (name: string, text: string) => {
  project.write(name, text);
  return dev.settled();
};
const result = async () => ((await client.runs.wait(null, "graph", { input: {} })) as any).text;

test("a syntax error is shown with its place, in the terminal and to clients, until it is mended", async () => {
  const shown = await dev.settled();
  expect(shown).toMatch(/work\.ts:1:22: \w.*expected/);
  expect(shown).not.toMatch(/node:internal|node_modules/);
  await expect(result()).rejects.toThrow(/503.*work\.ts:1:22/s);

  await save("work.ts", returning("mended"));
  expect(await result()).toBe("mended");
});

test("a module that throws is shown with the line of its source", async () => {
  const shown = await save("work.ts", `type Gone = 1;\n\nthrow new Error("no key");\n${returning("")}`);
  expect(shown).toMatch(/Error: no key\n.*work\.ts:3:7/);
});

test("a missing import is picked up once it is made, in a new folder too", async () => {
  expect(await save("work.ts", 'export { work } from "./new/deep.js";')).toMatch(/Cannot find module .*deep\.js/);
  await save("new/deep.ts", returning("found"));
  expect(await result()).toBe("found");
});

test("a save that replaces the file reloads", async () => {
  project.write("work.tmp", returning("replaced"));
  renameSync(join(project.folder, "work.tmp"), join(project.folder, "work.ts"));
  await dev.settled();
  expect(await result()).toBe("replaced");
});

test("a module that ends its process does not end the server", async () => {
  expect(await save("work.ts", `process.exit(3);${returning("")}`)).toContain("ended with exit code 3");
  await expect(result()).rejects.toThrow(/exit code 3/);
});

test("an error that nothing catches is shown", async () => {
  await save("work.ts", `export const work = () => void Promise.reject(new Error("stray"));`);
  await result().catch(() => {});
  expect(await dev.settled()).toMatch(/Error: stray\n.*work\.ts:1/);
});

test("a save ends a node that never returns, and its thread carries on with the new code", async () => {
  const spinning =
    'import { writeSync } from "node:fs"; export const work = () => { writeSync(1, "spinning"); for (;;); };';
  await save("work.ts", `process.on("SIGTERM", () => {}); ${spinning}`);
  const { thread_id } = await client.threads.create();
  const cut = client.runs.wait(thread_id, "graph", { input: {} }).catch(() => "cut");
  await dev.printed(/spinning/);
  await save("work.ts", returning("freed"));

  expect(await cut).toBe("cut");
  expect(await client.runs.wait(thread_id, "graph", { input: null })).toEqual({ text: "freed" });
});

test("a builder that is not compiled is named", async () => {
  const shown = await save(
    "graph.ts",
    'import { StateGraph } from "stepgraph"; export const draft = new StateGraph({});',
  );
  expect(shown).toContain("'draft' is a builder: export what its compile() returns");
});

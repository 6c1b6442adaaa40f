import { execFile } from "node:child_process";
import { readdirSync, readFileSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { transform } from "esbuild";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Consumer, ROOT } from "../support/consumer.js";

const project = new Consumer();
afterAll(() => project.remove());

test.each([
  ["docs/testing.md", 7],
  ["docs/migrations.md", 1],
])("the examples of %s print what it shows", { timeout: 120_000 }, async (page, count) => {
  const examples = [
    ...readFileSync(join(ROOT, page), "utf8").matchAll(/^```ts\n((?:(?!```).*\n)*)```\n\n```text\n([^`]*)```/gm),
  ];
  expect(examples).toHaveLength(count);
  for (const [, source, output] of examples) {
    const file = project.write("example.mjs", (await transform(source!, { loader: "ts" })).code);
    expect((await promisify(execFile)(process.execPath, [file])).stdout).toBe(output);
  }
});

test("it works under Node's own runner, with no other package installed", { timeout: 120_000 }, async () => {
  const bare = new Consumer();
  onTestFinished(() => bare.remove());
  const modules = join(bare.folder, "node_modules");
  for (const name of readdirSync(modules)) if (name !== "stepgraph") unlinkSync(join(modules, name));
  const file = bare.write(
    "graph.test.cjs",
    `const { START, StateGraph } = require("stepgraph");
    const { checkReplay, runNode, scriptedModel } = require("stepgraph/testing");
    require("node:test")("a", async () => {
      const graph = new StateGraph({}).addNode("a", (_, { interrupt }) => void interrupt("ok?")).addEdge(START, "a").compile();
      const [node, run] = [await runNode(graph, "a"), await checkReplay(graph, {}, { answers: [true] })];
      console.log(node.status, run.status, scriptedModel([]).modelId);
    });`,
  );
  expect((await promisify(execFile)(process.execPath, ["--test", file])).stdout).toContain("paused done scripted");
});

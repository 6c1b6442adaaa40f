import { execFile } from "node:child_process";
import { readdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { Consumer } from "../support/consumer.js";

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

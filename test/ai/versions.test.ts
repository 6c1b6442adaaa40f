import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { lacksNode, otherNodes } from "../support/programs.js";

const run = (node: string, args: string[]) =>
  promisify(execFile)(node, args, { env: { ...process.env, NO_COLOR: "1" } }).then(
    ({ stdout }) => ({ code: 0, stdout }),
    ({ code, stdout, stderr }) => ({ code, stdout: stdout + stderr }),
  );

test.each(["tsconfig.json", "tsconfig.ai-7.json"])("the types hold under %s", { timeout: 120_000 }, async (config) => {
  const result = await run(process.execPath, ["node_modules/typescript-7/bin/tsc", "-p", `test/ai/typed/${config}`]);
  expect(result).toEqual({ code: 0, stdout: "" });
});

test.skipIf(lacksNode(22))("the tests pass with version 7 of the AI SDK", { timeout: 400_000 }, async () => {
  const files =
    "agent answers approval-edits chat compose differential extend messages options provider tool-output upgrade"
      .split(" ")
      .map((name) => `test/ai/${name}.test.ts`)
      .concat("test/testing/scripted-model.test.ts");
  const vitest = ["node_modules/vitest/vitest.mjs", "run", "--config", "test/ai/ai-7.config.ts"];
  const { code, stdout } = await run(otherNodes().get(22)!, [...vitest, ...files]);
  expect(code, stdout).toBe(0);
  expect(stdout).toContain(`${files.length} passed (${files.length})`);
});

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { transform } from "esbuild";
import { afterAll, expect, test } from "vitest";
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

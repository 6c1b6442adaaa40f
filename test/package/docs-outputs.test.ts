import { execFile } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { afterAll, describe, test } from "vitest";
import { Consumer } from "../support/consumer.js";
import { CHOSEN_PAGES, readExamples } from "../support/docs.js";

const project = new Consumer();
afterAll(() => project.remove());

// Examples must need no key, and print the same on every machine.
const env = { PATH: process.env.PATH, TZ: "UTC" };

const pages = CHOSEN_PAGES.map((page) => ({ page, examples: readExamples(page) }));

for (const { page, examples } of pages.filter(({ examples }) => examples.some(({ output }) => output !== undefined)))
  describe(page, () => {
    const programs = examples.map((example) => {
      const { code } = transformSync(example.text, { loader: "ts", target: "node20", sourcefile: example.file });
      return { ...example, path: project.write(example.file.replace(/\.ts$/, ".js"), code) };
    });

    for (const { line, path, output } of programs.filter(({ output }) => output !== undefined))
      test.concurrent(`the example at line ${line} prints what is shown`, { timeout: 70_000 }, async ({ expect }) => {
        const cwd = mkdtempSync(join(project.folder, "run-"));
        const { stdout } = await promisify(execFile)(process.execPath, [path], { cwd, env, timeout: 60_000 });
        expect(stdout).toBe(output);
      });
  });

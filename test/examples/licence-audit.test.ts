import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { isAllowed } from "../../examples/licence-audit/licences.js";
import { ROOT } from "../support/consumer.js";

const project = mkdtempSync(join(tmpdir(), "stepgraph audit "));
afterAll(() => rmSync(project, { recursive: true }));

const MANIFESTS = {
  plain: '{ "name": "plain", "version": "1.0.0", "license": "MIT" }',
  "plain/node_modules/nested": '\uFEFF{\r\n"name": "nested", "version": "1.0.0", "licenses": [{ "type": "ISC" }]\r\n}',
  "@scope/strict": '{ "name": "@scope/strict", "version": "2.0.0", "license": "GPL-3.0-only" }',
  ".pnpm/linked@1/node_modules/linked": '{ "name": "linked", "version": "1.0.0", "license": "(MIT OR GPL-3.0-only)" }',
  broken: "{",
};
for (const [name, manifest] of Object.entries(MANIFESTS)) {
  mkdirSync(join(project, "node_modules", name), { recursive: true });
  writeFileSync(join(project, "node_modules", name, "package.json"), manifest);
}
symlinkSync(join(project, "node_modules/.pnpm/linked@1/node_modules/linked"), join(project, "node_modules/linked"));

const start = (...args: string[]) =>
  promisify(execFile)("npm", ["start", "--silent", "--", ...args, "--data", join(project, "data")], { cwd: ROOT });

test("the audit stops at its question, and carries on in another process", { timeout: 120_000 }, async () => {
  const first = await start(project, "--decide", "later");
  expect(first.stdout).toMatch(
    /read 5 of 5 packages[\s\S]*GPL-3.0-only is not on the allow list: @scope\/strict@2.0.0[\s\S]*paused/,
  );
  const second = await start(project, "--decide", "approve");
  expect(second.stdout).toMatch(
    /^Carrying on[\s\S]*approved +GPL-3.0-only[\s\S]*unreadable[\s\S]*5 packages, 0 with a rejected licence/,
  );
  expect(second.stdout).not.toContain("read 5");
  expect((await start(project)).stdout).toMatch(
    /^Auditing[\s\S]*the default with no terminal[\s\S]*5 packages, 2 with a rejected licence/,
  );
});

test("a folder with nothing installed gets a clear message", { timeout: 120_000 }, async () => {
  await expect(start(join(project, "node_modules/broken"))).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has no node_modules folder"),
  });
});

test("SPDX expressions are read with their precedence", () => {
  const allowed = (expression: string) => isAllowed(expression, ["MIT", "ISC"]);
  expect(["mit", "GPL AND X OR MIT", "(MIT OR GPL) AND (ISC)"].filter(allowed)).toHaveLength(3);
  expect(["", "MIT AND GPL", "GPL AND (X OR MIT)", "MIT-like", "(MIT"].filter(allowed)).toEqual([]);
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readBlocks, TUTORIAL } from "../support/docs.js";
import { pack, USER_ENV } from "../support/package.js";
import { freePort } from "../support/ports.js";

const env = {
  ...USER_ENV,
  FORCE_COLOR: undefined,
  NO_COLOR: "1",
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_ignore_scripts: "true",
};

/** Hides the durations of tests, and the port that the inspector found. */
const mask = (text: string) => text.replace(/(?<=\(|duration_ms |127\.0\.0\.1:)\d[\d.]*/g, "0");

/** Runs commands in a process group, which is ended with the test. */
function startShell(cwd: string, commands: string) {
  const child = spawn("bash", ["-ec", commands], { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const shell = { stdout: "", stderr: "", closed: once(child, "close") };
  for (const name of ["stdout", "stderr"] as const)
    child[name].setEncoding("utf8").on("data", (text) => {
      shell[name] += text;
    });
  onTestFinished(async () => {
    if (child.exitCode === null) process.kill(-child.pid!, "SIGKILL");
    await shell.closed;
  });
  return shell;
}

test("the tutorial works in an empty folder, with the packed package", { timeout: 600_000 }, async () => {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph tutorial "));
  onTestFinished(() => rmSync(folder, { recursive: true }), 120_000);
  const project = join(folder, "support");
  mkdirSync(project);
  const tarball = basename(await pack(folder));
  const port = String(await freePort());
  const localize = (text: string) =>
    text
      .replace(`path/to/${tarball}`, `../${tarball}`)
      .replaceAll("3000", port)
      .replace("stepgraph dev", "$& --port 0");

  const blocks = readBlocks(TUTORIAL, "sh");
  expect(blocks.filter(({ name, kind }) => !name && kind !== "sh")).toEqual([]);
  for (const { name, text, output, line } of blocks) {
    if (name) {
      writeFileSync(join(project, name), localize(text));
      continue;
    }
    const shell = startShell(project, localize(text));
    if (text.includes("# runs until Ctrl+C")) {
      const printed = () => mask(shell.stdout || shell.stderr);
      await expect.poll(printed, { timeout: 60_000, message: text }).toBe(mask(localize(output!)));
      continue;
    }
    const [code] = await shell.closed;
    const report = `${TUTORIAL}:${line}\n${shell.stdout}${shell.stderr}`;
    expect(code !== 0, report).toBe(/error TS/.test(output ?? ""));
    if (output !== undefined) expect(mask(shell.stdout), report).toBe(mask(output));
  }
});

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

test("after kill -9, only the call that was in flight runs again", () => {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph-agent-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const start = (turn: string) =>
    spawnSync(process.execPath, ["--import", "tsx", "test/ai/crashing.ts", join(folder, "threads.db"), turn], {
      encoding: "utf8",
      timeout: 25_000,
    });
  expect(start("first")).toMatchObject({ signal: "SIGKILL", stdout: "mail\n" });
  expect(start("second")).toMatchObject({ status: 0, stdout: "slow\n5 Done\n" });
});

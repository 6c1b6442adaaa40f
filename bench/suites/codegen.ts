// The built command against tsc on generated projects, and how soon --watch follows an edit.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { ROOT, writeProject } from "../codegen/project.js";
import { median, printTable, timed } from "../report.js";

const CLI = join(ROOT, "dist/cli.js");
const TSC = join(ROOT, "node_modules/typescript/bin/tsc");

function time(folder: string, ...args: string[]): Promise<number> {
  return timed(() => execFileSync(process.execPath, args, { cwd: folder }));
}

/** From saving a file until the routes have been written: for nine routers, and last for a file that all graphs import. */
async function watchTimes(folder: string): Promise<number[]> {
  const child = spawn(process.execPath, [CLI, "codegen", "--watch", "--json"], {
    cwd: folder,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const results = on(createInterface(child.stdout), "line");
  const times: number[] = [];
  const edit = async (file: string, from: string, to: string, feature: number): Promise<void> => {
    await setTimeout(100);
    writeFileSync(join(folder, file), readFileSync(join(folder, file), "utf8").replace(from, to));
    times.push(await timed(() => results.next()));
    assert.ok(readFileSync(join(folder, `src/f${feature}/graph.routes.gen.ts`), "utf8").includes(to));
  };
  try {
    await results.next();
    for (let feature = 0; feature < 9; feature++) await edit(`src/f${feature}/nodes.ts`, "step1", "step2", feature);
    await edit("src/f0/service0.ts", "step0", "step3", 19);
  } finally {
    child.kill();
    await once(child, "exit");
  }
  return times;
}

async function measure(reach: number): Promise<Record<string, string | number>> {
  const folder = mkdtempSync(join(tmpdir(), "stepgraph-bench-"));
  try {
    writeProject(folder, 1000, 20, reach);
    const codegen: number[] = [];
    for (let round = 0; round < 3; round++) codegen.push(await time(folder, CLI, "codegen"));
    // It fails on a wrong routes file, so it also checks codegen's result.
    const tsc = await time(folder, TSC, "--noEmit");
    assert.match(readFileSync(join(folder, "src/f19/graph.ts"), "utf8"), /compile\(\{ routes \}\)/);
    const watch = await watchTimes(folder);
    const shared = watch.pop()!;
    return {
      "files that graphs import": `${reach * 100}%`,
      "tsc --noEmit (ms)": tsc,
      "codegen (ms)": median(codegen),
      "codegen / tsc": median(codegen) / tsc,
      "--watch, median (ms)": median(watch),
      "--watch, slowest (ms)": Math.max(...watch),
      "--watch, all 20 graphs (ms)": shared,
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

printTable("Codegen on 1,000 files with 20 graphs of 10 nodes", [await measure(0.2), await measure(1)]);

// stepgraph beside LangGraph.js, each in a process of its own with its own defaults.
// STORAGE=none,memory and ONLY=chat narrow it down. CHART=1 also draws docs/images/speed.svg.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { figure, median, printTable } from "../report.js";
import { chart, type Result } from "../steps/chart.js";
import { WORKLOADS } from "../steps/workload.js";

const node = async (...args: string[]): Promise<string> => (await promisify(execFile)(process.execPath, args)).stdout;
const folder = mkdtempSync(join(tmpdir(), "stepgraph-bench-"));

async function compare(storage: string, targetOf: (library: string) => string): Promise<Result[]> {
  const measure = async (library: string): Promise<Record<string, number>> =>
    JSON.parse(
      await node(
        "--import",
        "tsx",
        join(import.meta.dirname, "../steps/measure.ts"),
        library,
        storage,
        targetOf(library),
        process.env.ONLY ?? "",
      ),
    );
  const [ours, theirs] = [await measure("stepgraph"), await measure("langgraph")];
  return WORKLOADS.filter(({ name }) => name in ours).map(({ name, targets }) => ({
    name,
    storage,
    ours: ours[name]!,
    theirs: theirs[name]!,
    target: targets[storage]!,
  }));
}

async function importTime(name: string): Promise<number> {
  const script = `const start = performance.now(); await import("${name}"); console.log(String(performance.now() - start))`;
  const times: number[] = [];
  while (times.length < 7) times.push(Number(await node("--input-type=module", "--eval", script)));
  return median(times);
}

async function resultsFor(storage: string): Promise<Result[]> {
  if (storage === "postgres") {
    const server = await (await import("../../test/support/postgres.js")).startPostgres();
    return compare(storage, () => server.url).finally(() => server.stop());
  }
  const results = await compare(storage, (library) => join(folder, `${library}.db`));
  if (storage !== "none" || process.env.ONLY) return results;
  const [ours, theirs] = [await importTime("stepgraph"), await importTime("@langchain/langgraph")];
  return [...results, { name: "importing the package", storage, ours, theirs, target: 10 }];
}

const all: Result[] = [];
for (const storage of (process.env.STORAGE ?? "none,memory,sqlite,postgres").split(",")) {
  const results = await resultsFor(storage);
  all.push(...results);
  printTable(
    `Checkpointer: ${storage}`,
    results.map(({ name, ours, theirs, target }) => ({
      workload: name,
      "stepgraph, ms": ours,
      "LangGraph.js, ms": theirs,
      ratio: `${figure(theirs / ours)}x`,
      goal: `${target}x${theirs / ours < target ? ", missed" : ""}`,
    })),
  );
}
if (process.env.CHART) writeFileSync(join(import.meta.dirname, "../../docs/images/speed.svg"), chart(all));
rmSync(folder, { recursive: true });

import { parseArgs } from "node:util";
import type { VerifyOptions, VerifyReport } from "../../types/api/verify.js";
import { forbidWrites } from "../backends/read-only.js";
import { checkCount, GraphError } from "../core/errors.js";
import { noop } from "../core/promise.js";
import { importFile } from "../dev/loader/import-file.js";
import { findExports } from "../dev/server/exports.js";
import { formatError } from "../dev/server/format-error.js";
import { type DevProject, findProject } from "../dev/server/project.js";
import type { Checkpointer } from "../durable/checkpointer.js";
import { type HostedGraph, SharedStorage } from "../integration/index.js";
import { verifyThreads } from "../verify/verify.js";
import { createUsageError } from "./command.js";
import { printError } from "./paint.js";
import { createProgressPrinter, formatReport } from "./verify-report.js";

/** How long a file may go on loading once it has tried to write. One that awaits its runner would never end. */
const BUSY_LOAD_MS = 5_000;

/** `stepgraph verify`. It ends the process itself, since the user's file may have left a server or a timer running. */
export async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      all: { type: "boolean", default: false },
      graph: { type: "string", short: "g", multiple: true },
      json: { type: "boolean", default: false },
      "max-ids": { type: "string" },
    },
  });
  const [file] = positionals;
  if (file === undefined || positionals.length > 1)
    throw createUsageError("Name the one file that exports your graphs: stepgraph verify graph.ts");
  const maxIds = Number(values["max-ids"] ?? (values.json ? 10_000 : 10));
  checkCount("--max-ids", maxIds);
  const project = findProject(file);

  // What the file prints must not get into the report.
  const { stdout, stderr } = process;
  const print = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  process.on("exit", refuseEarlyExit);
  let [text, code] = ["", 2];
  try {
    const report = await verifyFile(project, { all: values.all, only: values.graph, maxIds });
    [text, code] = [
      `${values.json ? JSON.stringify(report, undefined, 2) : formatReport(report)}\n`,
      report.stranded > 0 ? 1 : 0,
    ];
  } catch (error) {
    printError(error);
  }
  process.off("exit", refuseEarlyExit);
  await Promise.all([
    new Promise((resolve) => print(text, resolve)),
    new Promise((resolve) => stderr.write("", resolve)),
  ]);
  process.exit(code);
}

async function verifyFile(project: DevProject, options: VerifyOptions): Promise<VerifyReport> {
  const graphs = await loadGraphs(project);
  const checkpointers = new Set([...graphs.values()].flatMap(({ checkpointer }) => checkpointer ?? []));
  const progress = createProgressPrinter();
  try {
    const named = Object.fromEntries(Array.from(graphs, ([name, { graph }]) => [name, graph]));
    for (const [name, { checkpointer }] of graphs)
      if (checkpointer && (options.only?.includes(name) ?? true)) await checkStored(name, checkpointer);
    return await verifyThreads(named, { ...options, onProgress: progress.show });
  } finally {
    progress.clear();
    for (const checkpointer of checkpointers) await checkpointer.close().catch(noop);
  }
}

/** One graph that has fallen back to memory must not pass because another has its database. */
async function checkStored(name: string, checkpointer: Checkpointer): Promise<void> {
  if (SharedStorage.from(checkpointer)) return;
  for await (const _ of checkpointer.listThreads({ limit: 1 })) return;
  const problem = `The graph '${name}' keeps its threads in memory, so there are none to verify.`;
  const fix = "Give it the checkpointer that it has in production, or name the graphs to check with --graph.";
  throw new GraphError("MISSING_CHECKPOINTER", `${problem} ${fix}`);
}

async function loadGraphs(project: DevProject): Promise<ReadonlyMap<string, HostedGraph>> {
  const fix = "Export the graphs from a file that starts no run and no runner.";
  const busy = new GraphError(
    "INVALID_PROJECT",
    `The file is at work on its database, and does not finish loading. ${fix}`,
  );
  const stuck = new Promise<never>((_, reject) => forbidWrites(() => setTimeout(reject, BUSY_LOAD_MS, busy)));
  const loading = importFile(project).catch((error) => {
    throw new GraphError("INVALID_PROJECT", `The file could not be loaded. ${formatError(error)}`);
  });
  return findExports(await Promise.race([loading, stuck]), project.file).graphs;
}

/** A deploy must not take the file's own exit code for the verdict. */
function refuseEarlyExit(): void {
  printError(
    new GraphError(
      "INVALID_PROJECT",
      "The file ended the process before its threads were checked. Name a file that only exports the graphs.",
    ),
  );
  process.exitCode = 2;
}

// stepgraph beside Mastra, DBOS and XState, each in a process of its own with its own defaults. It needs Node 22 or later.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { startPostgres } from "../../test/support/postgres.js";
import { figure, printTable } from "../report.js";
import { measure } from "../steps/process.js";
import { ENGINE_WORKLOADS } from "../steps/workload.js";

const RIVALS = { none: ["XState", "Mastra"], memory: ["Mastra"], postgres: ["DBOS", "Mastra"] };

if (Number.parseInt(process.versions.node, 10) < 22) throw new Error("Mastra needs Node 22 or later.");
process.env.MASTRA_TELEMETRY_DISABLED = "1";
const cwd = join(import.meta.dirname, "../engines");
if (!existsSync(join(cwd, "node_modules"))) execFileSync("npm", ["install", "--ignore-scripts"], { cwd });

const server = await startPostgres();
for (const [storage, rivals] of Object.entries(RIVALS)) {
  const rows = [];
  for (const { name, targets } of ENGINE_WORKLOADS) {
    const time = async (side: string) => measure(side, storage, await server.createDatabase(), name);
    const [ours, theirs] = [await time("steps/stepgraph"), []];
    for (const rival of rivals) theirs.push(await time(`engines/${rival.toLowerCase()}`));
    for (const state of ["warm", "fresh"] as const) {
      const [ratio, goal] = [Math.min(...theirs.map((times) => times[state])) / ours[state], targets[storage]!];
      rows.push({
        workload: name,
        process: state,
        "stepgraph, ms": ours[state],
        ...Object.fromEntries(rivals.map((rival, index) => [`${rival}, ms`, theirs[index]![state]])),
        ratio: `${figure(ratio)}x`,
        goal: `${goal}x${ratio < goal ? ", missed" : ""}`,
      });
    }
  }
  printTable(`Storage: ${storage}`, rows);
}
await server.stop();

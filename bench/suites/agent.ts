// An agent's tool loop on a model that answers at once, beside LangGraph.js's prebuilt agent and the AI SDK's own loop.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { figure, printTable } from "../report.js";

/** Each library runs in a process of its own, since loading one can slow down another's promises. */
function measure<Result = Record<string, number>>(library: string): Result {
  const script = join(import.meta.dirname, "../agent", `${library}.ts`);
  return JSON.parse(execFileSync(process.execPath, ["--import", "tsx", script], { encoding: "utf8" }));
}

const { times: ours, shares } = measure<Record<"times", Record<string, number>> & { shares: Record<string, object> }>(
  "stepgraph",
);
const [theirs, sdk] = [measure("langgraph"), measure("sdk")];
printTable(
  "An agent's tool loop",
  Object.keys(theirs).map((name) => ({
    workload: name,
    "stepgraph, ms": ours[name]!,
    "LangGraph.js, ms": theirs[name]!,
    ratio: `${figure(theirs[name]! / ours[name]!)}x`,
    "AI SDK alone, ms": sdk[name] ?? "",
  })),
);
printTable(
  "Where stepgraph's loop spends its time, in % of a CPU profile",
  Object.entries(shares).map(([workload, share]) => ({ workload, ...share })),
);
printTable(
  "stepgraph alone",
  Object.keys(ours)
    .filter((name) => !(name in theirs))
    .map((name) => ({ workload: name, ms: ours[name]! })),
);

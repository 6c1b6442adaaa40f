// An agent's tool loop on a model that answers at once, beside LangGraph.js's prebuilt agent and the AI SDK alone.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { LOOPS } from "../agent/workload.js";
import { figure, printTable } from "../report.js";

const ROUNDS = 7;

/** Each library runs in a process of its own, since loading one can slow down another's promises. */
const libraries = [["stepgraph"], ["langgraph"], ["bare"], ["bare", "forget"], ["sdk"]].map(([name, ...args]) =>
  fork(join(import.meta.dirname, "../agent", `${name}.ts`), args, { execArgv: ["--import", "tsx"] }).on(
    "exit",
    (code) => {
      if (code) throw new Error(`The process for ${name} failed.`);
    },
  ),
);

async function ask<Result>(library: ChildProcess, message: string): Promise<Result> {
  library.send(message);
  return (await once(library, "message"))[0].result;
}

// The libraries take turns, and the best burst of each counts, so that a busy moment of the machine decides nothing.
const rows = [];
for (const { name, warmUp } of LOOPS) {
  const bursts = libraries.map((): number[] => []);
  for (let round = 0; round < (warmUp ? ROUNDS : 1); round++)
    for (const [index, library] of libraries.entries()) bursts[index]!.push(await ask(library, name));
  const [ours, theirs, bare, floor, sdk] = bursts.map((times) => Math.min(...times));
  rows.push({
    workload: name,
    "stepgraph, ms": ours!,
    "LangGraph.js, ms": theirs!,
    ratio: `${figure(theirs! / ours!)}x`,
    "bare calls, ms": bare!,
    "bare calls of one message, ms": floor!,
    "AI SDK's loop, ms": sdk || "",
  });
}
printTable("An agent's tool loop, in CPU time", rows);

const { times, shares } = await ask<{ times: object; shares: Record<string, object> }>(libraries[0]!, "finish");
for (const library of libraries) library.disconnect();
printTable(
  "Where stepgraph's loop spends its time, in % of a CPU profile",
  Object.entries(shares).map(([workload, share]) => ({ workload, ...share })),
);
printTable(
  "stepgraph alone",
  Object.entries(times).map(([workload, ms]) => ({ workload, ms })),
);

import {
  type Checkpointer,
  Command,
  END,
  list,
  MemoryCheckpointer,
  reducer,
  Send,
  START,
  StateGraph,
  type StateOf,
  typed,
} from "stepgraph";
import { z } from "zod";
import { routes } from "./graph.routes.gen.js";
import { isAllowed, PERMISSIVE } from "./licences.js";
import { findPackages, type Package, readPackage } from "./packages.js";

const state = {
  project: z.string().default(".").describe("The folder that holds node_modules"),
  allowed: z.array(z.string()).default(PERMISSIVE).describe("The licences that need no decision"),
  packages: list<Package>(),
  decisions: reducer(
    (all: Record<string, boolean>, one: Record<string, boolean>) => ({ ...all, ...one }),
    () => ({}),
  ),
  report: z.string().optional(),
};
type State = StateOf<typeof state>;

/** The packages of each licence, the most common licence first. */
function byLicence({ packages }: State): [licence: string, names: string[]][] {
  const groups = new Map<string, string[]>();
  for (const { name, licence } of packages) if (!groups.get(licence)?.push(name)) groups.set(licence, [name]);
  return [...groups].sort((a, b) => b[1].length - a[1].length);
}

function verdictOf({ allowed, decisions }: State, licence: string): "allowed" | "approved" | "REJECTED" | "open" {
  if (isAllowed(licence, allowed)) return "allowed";
  if (!Object.hasOwn(decisions, licence)) return "open";
  return decisions[licence] ? "approved" : "REJECTED";
}

function report(s: State): { report: string } {
  const rows = byLicence(s).map(([licence, names]) => ({ licence, names, verdict: verdictOf(s, licence) }));
  const lines = rows.map(({ licence, names, verdict }) => {
    const culprits = verdict === "allowed" ? "" : `: ${names.join(", ")}`;
    return `${String(names.length).padStart(5)}  ${verdict.padEnd(8)}  ${licence}${culprits}`;
  });
  const rejected = rows.filter(({ verdict }) => verdict === "REJECTED").flatMap(({ names }) => names).length;
  const summary = `${s.packages.length} packages, ${rejected} with a rejected licence.`;
  return { report: [...lines, "", summary].join("\n") };
}

/** Reads every installed package's licence, and asks about each one that is not on the allow list. */
export function createAudit(checkpointer: Checkpointer) {
  return new StateGraph(state, {
    input: { project: state.project, allowed: state.allowed },
    events: typed<{ found: number }>(),
  })
    .addNode("scan", async (s, { emit }) => {
      const folders = await findPackages(s.project);
      emit({ found: folders.length });
      return new Command({ goto: folders.map((folder) => new Send("read", { folder })) });
    })
    .addNode("read", async ({ folder }) => ({ packages: [await readPackage(folder)] }), {
      input: typed<{ folder: string }>(),
    })
    .addNode(
      "judge",
      (s) => {
        const open = byLicence(s).find(([licence]) => verdictOf(s, licence) === "open");
        return new Command({ goto: open ? new Send("decide", { licence: open[0], packages: open[1] }) : "report" });
      },
      { defer: true },
    )
    .addNode("decide", (question, { interrupt }) => ({ decisions: { [question.licence]: interrupt(question) } }), {
      input: typed<{ licence: string; packages: string[] }>(),
      ask: typed<{ licence: string; packages: readonly string[] }>(),
      answer: z.boolean(),
    })
    .addNode("report", report)
    .addEdge(START, "scan")
    .addEdge("scan", "judge")
    .addEdge("decide", "judge")
    .addEdge("report", END)
    .compile({ name: "licence audit", checkpointer, routes });
}

/** For `stepgraph dev`. */
export const audit = createAudit(new MemoryCheckpointer());

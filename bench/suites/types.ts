// What a graph costs tsc (6.0) and the editor.
import { Consumer } from "../../test/support/consumer.js";
import { Editor } from "../../test/support/editor.js";
import { median, printTable, timed } from "../report.js";
import { ourProgram, SHAPES, theirProgram } from "../types/programs.js";

const project = new Consumer();

async function check(source: string) {
  const { errors, statistic } = await project.tsc([project.write("graph.ts", source)], { extendedDiagnostics: true });
  if (errors.length > 0) throw new Error(errors[0]?.text);
  return {
    instantiations: statistic("Instantiations"),
    check: statistic("Check time") * 1000,
    total: statistic("Total time") * 1000,
  };
}

/** The time from an edit to the node names for a new edge at the graph's end. */
async function completion(source: string): Promise<number> {
  const editor = new Editor(project.folder);
  const edited = source.replace(".compile()", '.addEdge("¦")');
  const complete = (): void => {
    if (!editor.completions(edited, /const (part\d+)/g).includes("n1")) throw new Error("No names complete");
  };
  const times: number[] = [];
  while (times.length < 4) {
    times.push(await timed(complete));
  }
  return median(times.slice(1));
}

// In turns, so that a slow spell of the machine falls on all three.
const rounds = [];
while (rounds.length < 11) {
  rounds.push({
    empty: await check("export {};"),
    stepgraph: await check(ourProgram("chain", 48)),
    "LangGraph.js": await check(theirProgram(48)),
  });
}
const costs = [];
for (const library of ["stepgraph", "LangGraph.js"] as const) {
  const added = median(rounds.map((round) => round[library].total)) - median(rounds.map(({ empty }) => empty.total));
  costs.push({ library, instantiations: rounds[0]![library].instantiations, "added to tsc, ms": added });
}
printTable("A chain of 48 nodes", costs);

const rows = [];
for (const shape of SHAPES) {
  for (const nodes of [10, 100, 500]) {
    const source = ourProgram(shape, nodes);
    const cost = await check(source);
    rows.push({
      shape,
      nodes,
      instantiations: cost.instantiations,
      "check, ms": cost.check,
      "completion, ms": await completion(source),
    });
  }
}
printTable("Larger graphs", rows);
project.remove();

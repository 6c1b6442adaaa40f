// What a graph costs tsc (6.0) and the editor.
import { Consumer } from "../../test/support/consumer.js";
import { Editor } from "../../test/support/editor.js";
import { median, printTable, timed } from "../report.js";
import { ourProgram, SHAPES, theirProgram } from "../types/programs.js";

const project = new Consumer();

async function check(source: string, runs: number) {
  const file = project.write("graph.ts", source);
  const results = [];
  while (results.length < runs) results.push(await project.tsc([file], { extendedDiagnostics: true }));
  const [{ errors }] = results as [(typeof results)[number]];
  if (errors.length > 0) throw new Error(errors[0]?.text);
  const of = (name: string): number => median(results.map(({ statistic }) => statistic(name)));
  return { instantiations: of("Instantiations"), check: of("Check time") * 1000, total: of("Total time") * 1000 };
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

const empty = await check("export {};", 7);
const sides = { stepgraph: await check(ourProgram("chain", 48), 7), "LangGraph.js": await check(theirProgram(48), 7) };
printTable(
  "A chain of 48 nodes",
  Object.entries(sides).map(([library, { instantiations, total }]) => ({
    library,
    instantiations,
    "added to tsc, ms": total - empty.total,
  })),
);

const rows = [];
for (const shape of SHAPES) {
  for (const nodes of [10, 100, 500]) {
    const source = ourProgram(shape, nodes);
    const cost = await check(source, 1);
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

import { sep } from "node:path";
import { parseArgs } from "node:util";
import { type CodegenResult, codegen } from "../../codegen/codegen.js";
import { formatPath, formatPlace } from "../../codegen/problem.js";
import { paint } from "./paint.js";
import { createWatchPrinter, PROJECT_OPTION, pluralize, printProblems, WATCH_OPTION } from "./report.js";

const FLAG = { type: "boolean", default: false } as const;
const DONE = { write: "wrote", remove: "removed", edit: "edited" };
const STALE = { write: "is stale or missing", remove: "belongs to no graph", edit: "does not pass its routes" };

/** `stepgraph codegen` */
export async function run(args: string[]): Promise<number> {
  const { values } = parseArgs({
    args,
    options: { ...PROJECT_OPTION, ...WATCH_OPTION, check: FLAG, json: FLAG },
  });
  const { project, check, json } = values;
  if (!values.watch) {
    const result = codegen({ project, check });
    printCodegenResult(result, check, json);
    return result.problems.length > 0 || (check && result.changes.length > 0) ? 1 : 0;
  }

  const { watch } = await import("../../codegen/watch.js");
  // A run that writes is always worth a word. The run that its own writes set off is not.
  let writes = 0;
  const toKey = ({ graphs, changes, problems }: CodegenResult): string => {
    if (!check && changes.length > 0) writes++;
    return JSON.stringify([problems, graphs.map(({ routes }) => routes), check ? changes : writes]);
  };
  watch({ project, check, ...createWatchPrinter((result) => printCodegenResult(result, check, json), toKey) });
  return 0;
}

/** With `--json`, all that is meant for people goes to stderr. */
function printCodegenResult(result: CodegenResult, check: boolean, json: boolean): void {
  const { graphs, changes, problems } = result;
  const stream = json ? process.stderr : process.stdout;
  if (json)
    console.log(
      JSON.stringify({
        graphs: graphs.map(withRelativePath),
        changes: changes.map(withRelativePath),
        problems: problems.map(withRelativePath),
      }),
    );
  for (const { file, action } of changes)
    stream.write(
      `${check ? `${formatPath(file)} ${paint("yellow", STALE[action], stream)}` : `${paint("green", DONE[action], stream)} ${formatPath(file)}`}\n`,
    );
  for (const graph of graphs.filter(({ dynamic }) => dynamic))
    stream.write(`${formatPlace(graph)}: '${graph.name}' is dynamic, so it has no routes.\n`);
  printProblems(problems, stream);
  stream.write(`${formatSummary(result, check)}\n`);
}

function formatSummary({ graphs, changes, problems }: CodegenResult, check: boolean): string {
  const facts = [pluralize(graphs.length, "graph")];
  if (changes.length > 0) facts.push(`${pluralize(changes.length, "file")} ${check ? "out of date" : "changed"}`);
  if (problems.length > 0) facts.push(pluralize(problems.length, "problem"));
  if (facts.length === 1) facts.push("up to date");
  return `${facts.join(", ")}.${check && changes.length > 0 ? " Run stepgraph codegen." : ""}`;
}

function withRelativePath<T extends { file: string }>(item: T): T {
  return { ...item, file: formatPath(item.file).replaceAll(sep, "/") };
}

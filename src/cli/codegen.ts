import { sep } from "node:path";
import { parseArgs } from "node:util";
import { type CodegenResult, codegen } from "../../codegen/codegen.js";
import { formatPlace, shown } from "../../codegen/problem.js";
import { paint, printError } from "./paint.js";
import { count, PROJECT, printProblems } from "./report.js";

const FLAG = { type: "boolean", default: false } as const;
const DONE = { write: "wrote", remove: "removed", edit: "edited" };
const STALE = { write: "is stale or missing", remove: "belongs to no graph", edit: "does not pass its routes" };

/** `stepgraph codegen` */
export async function run(args: string[]): Promise<number> {
  const { values } = parseArgs({
    args,
    options: { ...PROJECT, check: FLAG, json: FLAG, watch: { ...FLAG, short: "w" } },
  });
  const { project, check, json } = values;
  if (!values.watch) {
    const result = codegen({ project, check });
    print(result, check, json);
    return result.problems.length > 0 || (check && result.changes.length > 0) ? 1 : 0;
  }

  const { watch } = await import("../../codegen/watch.js");
  let last: string | undefined;
  watch({
    project,
    check,
    onResult(result) {
      const news = JSON.stringify([
        result.problems,
        result.graphs.map(({ routes }) => routes),
        check && result.changes,
      ]);
      if (news !== last || (!check && result.changes.length > 0)) print(result, check, json);
      if (last === undefined) console.error("Watching for changes.");
      last = news;
    },
    onError(error) {
      if (String(error) !== last) printError(error);
      last = String(error);
    },
  });
  return 0;
}

/** With `--json`, all that is meant for people goes to stderr. */
function print(result: CodegenResult, check: boolean, json: boolean): void {
  const { graphs, changes, problems } = result;
  const stream = json ? process.stderr : process.stdout;
  if (json)
    console.log(
      JSON.stringify({
        graphs: graphs.map(relative),
        changes: changes.map(relative),
        problems: problems.map(relative),
      }),
    );
  for (const { file, action } of changes)
    stream.write(
      `${check ? `${shown(file)} ${paint("yellow", STALE[action], stream)}` : `${paint("green", DONE[action], stream)} ${shown(file)}`}\n`,
    );
  for (const graph of graphs.filter(({ dynamic }) => dynamic))
    stream.write(`${formatPlace(graph)}: '${graph.name}' is dynamic, so it has no routes.\n`);
  printProblems(problems, stream);
  stream.write(`${summary(result, check)}\n`);
}

function summary({ graphs, changes, problems }: CodegenResult, check: boolean): string {
  const facts = [count(graphs.length, "graph")];
  if (changes.length > 0) facts.push(`${count(changes.length, "file")} ${check ? "out of date" : "changed"}`);
  if (problems.length > 0) facts.push(count(problems.length, "problem"));
  if (facts.length === 1) facts.push("up to date");
  return `${facts.join(", ")}.${check && changes.length > 0 ? " Run stepgraph codegen." : ""}`;
}

function relative<T extends { file: string }>(item: T): T {
  return { ...item, file: shown(item.file).replaceAll(sep, "/") };
}

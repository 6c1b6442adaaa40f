// How many of the mistakes in test-d/checks each library's types refuse, of those that are written for both. A right
// program has to compile for its mistake to count. VERBOSE=1 lists them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Consumer, ROOT } from "../../test/support/consumer.js";
import { MISTAKES, PRELUDE } from "../mistakes/langgraph.js";
import { median, printTable } from "../report.js";

const project = new Consumer();
const checks = join(ROOT, "test-d/checks");

/** The length of the first error for each mistake, or 0 if it compiles. */
async function ours(): Promise<Map<string, number>> {
  const sources = readdirSync(checks).map((file) => ({ file, text: readFileSync(join(checks, file), "utf8") }));
  const { errors } = await project.tsc(
    sources.map(({ file, text }) => project.write(file, text.replaceAll("@ts-expect-error", ""))),
  );
  const lengths = new Map<string, number>();
  for (const { file, text } of sources) {
    let name = "";
    for (const [index, line] of text.split("\n").entries()) {
      name = /^\/\/ Mistake: (.*)/.exec(line)?.[1] ?? name;
      const error = errors.find((one) => one.file === file && one.line === index + 2);
      if (line.includes("@ts-expect-error")) lengths.set(name, lengths.get(name) ?? error?.text.length ?? 0);
      else if (error) throw new Error(`A right program is refused: ${error.text}`);
    }
  }
  return lengths;
}

async function theirs(names: string[]): Promise<Map<string, number>> {
  const written = names.filter((name) => MISTAKES[name]);
  const lines = written.flatMap((name) => ["$1", "$2"].map((side) => MISTAKES[name]!.replace(/«(.*?)¦(.*?)»/g, side)));
  const { errors } = await project.tsc([project.write("langgraph.ts", `${PRELUDE}${lines.join("\n")}`)]);
  const first = PRELUDE.split("\n").length;
  const refused = errors.filter(({ line }) => line < first || (line - first) % 2 === 0);
  if (refused.length > 0)
    throw new Error(
      `Right programs are refused:\n${refused.map(({ line, text }) => `${lines[line - first]}\n${text}`).join("\n")}`,
    );
  return new Map(
    written.map((name, index) => [name, errors.find(({ line }) => line === first + 2 * index + 1)?.text.length ?? 0]),
  );
}

const own = await ours();
const peer = await theirs([...own.keys()]);
project.remove();

const verdict = (length: number | undefined): string =>
  length === undefined ? "not written" : length ? "refused" : "compiles";
if (process.env.VERBOSE) {
  printTable(
    "Each mistake",
    Array.from(own, ([mistake, length]) => ({
      mistake,
      stepgraph: verdict(length),
      "LangGraph.js": verdict(peer.get(mistake)),
    })),
  );
}
printTable(
  `The ${peer.size} mistakes that are written for both`,
  Object.entries({ stepgraph: own, "LangGraph.js": peer }).map(([library, lengths]) => {
    const caught = [...peer.keys()].map((name) => lengths.get(name)!).filter(Boolean);
    return {
      library,
      refused: caught.length,
      "median error, characters": median(caught),
      "longest error": Math.max(...caught),
    };
  }),
);

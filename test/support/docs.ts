import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./consumer.js";

export const read = (file: string) => readFileSync(join(ROOT, file), "utf8");

export const inFolder = (folder: string, ending: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(ending))
    .map((file) => `${folder}/${file}`);

export const PAGES = ["README.md", ...inFolder("docs", ".md")];

/** Its files change from step to step, and its outputs are those of commands, so it has a test of its own. */
export const TUTORIAL = "docs/tutorial.md";

/** The pages whose examples are checked: all, or those whose path has one of the words in `DOCS=state,graphs`. */
export const CHOSEN_PAGES = PAGES.filter(
  (page) => page !== TUTORIAL && (process.env.DOCS ?? "").split(",").some((word) => page.includes(word)),
);

interface Block {
  /** What follows the opening fence, such as `ts`. */
  kind: string;
  text: string;
  line: number;
  /** The file name in a first line such as `// state.ts`. */
  name?: string;
  /** The ```text output block that follows, after at most one paragraph. */
  output?: string;
}

/** A page's fenced blocks, each with its output. It throws for an output that follows no block of the kind that is run. */
export function readBlocks(page: string, kindThatRuns: string): Block[] {
  const source = read(page);
  const blocks: Block[] = [];
  let end = 0;
  for (const { 0: whole, 1: kind = "", 2: text = "", index } of source.matchAll(/^```(.*)\n([\s\S]*?)^```/gm)) {
    const line = source.slice(0, index).split("\n").length;
    const last = blocks.at(-1);
    const isNear = !/\n\n|^#/m.test(source.slice(end, index).trim());
    if (kind !== "text output")
      blocks.push({ kind, text, line, name: /^\/\/ ([\w./-]+\.(?:ts|json))\n/.exec(text)?.[1] });
    else if (last?.kind === kindThatRuns && last.output === undefined && isNear) last.output = text;
    else throw new Error(`${page}:${line}: this output follows no program, so nothing would check it.`);
    end = index + whole.length;
  }
  return blocks;
}

/**
 * A page's TypeScript blocks, each with a path in a folder of the page's own. One that starts with `// name.ts` has that
 * name, so that the others can import it.
 */
export function readExamples(page: string): (Block & { file: string })[] {
  const examples = readBlocks(page, "ts")
    .filter(({ kind }) => kind === "ts")
    .map((block) => ({
      ...block,
      file: `${page}/${block.name ?? `line-${block.line}.ts`}`,
    }));
  const twice = examples.find(({ file }, index) => examples.findIndex((one) => one.file === file) !== index);
  if (twice) throw new Error(`${page}:${twice.line}: another block has this file name.`);
  return examples;
}

/** The block of a page that starts with `// name`. */
export const readFile = (page: string, name: string) =>
  readExamples(page).find(({ file }) => file === `${page}/${name}`)!.text;

/** Each `$ npx <program> ...args` in a page's ```console blocks, with the lines under it. */
export const readCommands = (page: string) =>
  readBlocks(page)
    .filter(({ kind }) => kind === "console")
    .flatMap(({ text }) => [...text.matchAll(/^\$ npx \S+ (.*)\n((?:[^$\n].*\n)*)/gm)])
    .map(([, args, output]) => ({ args: args!.split(" "), output: output! }));

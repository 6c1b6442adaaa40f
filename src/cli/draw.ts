import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, extname } from "node:path";
import { parseArgs } from "node:util";
import { describeFile, getRenderer } from "../../codegen/draw.js";
import { EXTENSION } from "../../codegen/project/names.js";
import { quoteNames } from "../core/errors.js";
import { createUsageError } from "./command.js";
import { PROJECT_OPTION } from "./report.js";

const FORMATS: Record<string, string> = { ".svg": "svg", ".dot": "dot", ".gv": "dot" };
const OPTIONS = {
  ...PROJECT_OPTION,
  format: { type: "string", short: "f" },
  graph: { type: "string", short: "g" },
  out: { type: "string", short: "o" },
} as const;

/** `stepgraph draw` */
export function run(args: string[]): number {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const { project, format, graph, out } = values;
  const [file, ...others] = positionals;
  if (file === undefined || others.length > 0)
    throw createUsageError("Name the one file to draw: stepgraph draw <file>");
  if (out && EXTENSION.test(out))
    throw createUsageError(
      `A drawing cannot be written to ${out}, which names a source file. End its name in .svg, .mmd or .dot.`,
    );

  const render = getRenderer(format ?? FORMATS[extname(out ?? "")] ?? "mermaid");
  const drawn = describeFile(file, { project, graph });
  if (graph === undefined && drawn.others.length > 0)
    console.error(`Drew '${drawn.name}'. The file also has ${quoteNames(drawn.others)}: choose with --graph.`);
  if (out) {
    mkdirSync(dirname(out), { recursive: true });
    writeFileSync(out, render(drawn.description));
  } else process.stdout.write(render(drawn.description));
  return 0;
}

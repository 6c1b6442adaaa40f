import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, extname } from "node:path";
import { parseArgs } from "node:util";
import { describeFile, drawerOf } from "../../codegen/draw.js";
import { EXTENSION } from "../../codegen/project/names.js";
import { quoteNames } from "../core/errors.js";
import { usageError } from "./command.js";
import { PROJECT } from "./report.js";

const FORMATS: Record<string, string> = { ".svg": "svg", ".dot": "dot", ".gv": "dot" };
const OPTIONS = {
  ...PROJECT,
  format: { type: "string", short: "f" },
  graph: { type: "string", short: "g" },
  out: { type: "string", short: "o" },
} as const;

/** `stepgraph draw` */
export function run(args: string[]): number {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const { format, graph, out } = values;
  if (positionals.length !== 1) throw usageError("Name the one file to draw: stepgraph draw <file>");
  if (out && EXTENSION.test(out)) throw usageError(`A drawing cannot be written to ${out}, which names a source file.`);

  const draw = drawerOf(format ?? FORMATS[extname(out ?? "")] ?? "mermaid");
  const { name, description, others } = describeFile(positionals[0]!, values);
  if (graph === undefined && others.length > 0)
    console.error(`Drew '${name}'. The file also has ${quoteNames(others)}: choose with --graph.`);
  if (out) {
    mkdirSync(dirname(out), { recursive: true });
    writeFileSync(out, draw(description));
  } else process.stdout.write(draw(description));
  return 0;
}

import { COMMANDS, type Entry } from "./commands.js";

/** The text of `stepgraph --help`. */
export function overview(): string {
  return [
    "Usage: stepgraph <command> [options]",
    table(
      "Commands",
      Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]),
    ),
    table("Options", [
      ["-h, --help", "Show this help, or a command's"],
      ["-v, --version", "Show the version"],
    ]),
    "Exit codes: 0 all is well, 1 problems were found, 2 the command could not run.",
  ].join("\n\n");
}

/** The text of `stepgraph <command> --help`. */
export function helpFor({ usage, summary, options }: Entry): string {
  return [`Usage: stepgraph ${usage}`, `${summary}.`, table("Options", Object.entries(options))].join("\n\n");
}

function table(title: string, rows: [string, string][]): string {
  const width = Math.max(...rows.map(([name]) => name.length));
  return [`${title}:`, ...rows.map(([name, meaning]) => `  ${name.padEnd(width)}  ${meaning}`)].join("\n");
}

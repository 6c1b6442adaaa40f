import { COMMANDS, type Subcommand } from "./commands.js";

/** The text of `stepgraph --help`. */
export function formatOverview(): string {
  return [
    "Usage: stepgraph <command> [options]",
    formatTable(
      "Commands",
      Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]),
    ),
    formatTable("Options", [
      ["-h, --help", "Show this help, or a command's"],
      ["-v, --version", "Show the version"],
    ]),
    "Exit codes: 0 all is well, 1 problems were found, 2 the command could not run.",
  ].join("\n\n");
}

/** The text of `stepgraph <command> --help`. */
export function formatHelp({ usage, summary, options }: Subcommand): string {
  return [`Usage: stepgraph ${usage}`, `${summary}.`, formatTable("Options", Object.entries(options))].join("\n\n");
}

function formatTable(title: string, rows: [string, string][]): string {
  const width = Math.max(...rows.map(([name]) => name.length));
  return [`${title}:`, ...rows.map(([name, meaning]) => `  ${name.padEnd(width)}  ${meaning}`)].join("\n");
}

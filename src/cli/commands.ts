import type { CommandModule } from "./command.js";

/** A subcommand, as the help shows it. */
export interface Subcommand {
  readonly usage: string;
  readonly summary: string;
  readonly options: Readonly<Record<string, string>>;
  /** Loaded on demand, so that no command pays for another's dependencies. */
  readonly load: () => Promise<CommandModule>;
}

const PROJECT_HELP = { "-p, --project <path>": "A tsconfig file or its folder. Default: the nearest tsconfig.json" };
const WATCH_HELP = { "-w, --watch": "Run again whenever the project changes" };

/** Every subcommand, by name. */
export const COMMANDS: Readonly<Record<string, Subcommand>> = {
  codegen: {
    usage: "codegen [-p tsconfig] [--check] [--watch] [--json]",
    summary: "Write each graph's routes to <file>.routes.gen.ts, and pass them to its compile()",
    options: {
      ...PROJECT_HELP,
      "--check": "Write nothing, and fail if anything is stale",
      ...WATCH_HELP,
      "--json": "Print the routes, the changes and the problems as JSON",
    },
    load: () => import("./codegen.js"),
  },
  check: {
    usage: "check [-p tsconfig] [--watch]",
    summary: "Find the mistakes in graphs that tsc cannot see",
    options: { ...PROJECT_HELP, ...WATCH_HELP },
    load: () => import("./check.js"),
  },
  draw: {
    usage: "draw <file> [--format mermaid|svg|dot] [--graph name] [--out file] [-p tsconfig]",
    summary: "Draw a graph from its source, without running it",
    options: {
      "-f, --format <format>": "mermaid, svg or dot. Default: by the extension of --out, or else mermaid",
      "-g, --graph <name>": "The variable or function that holds the graph, if the file has several",
      "-o, --out <file>": "Write to this file, and not to the standard output",
      ...PROJECT_HELP,
    },
    load: () => import("./draw.js"),
  },
  verify: {
    usage: "verify <file> [--all] [--graph name] [--json] [--max-ids n]",
    summary: "Find the stored threads that the graphs in a file could not carry on with",
    options: {
      "--all": "Also check the threads that are done, which a new turn would open",
      "-g, --graph <name>": "Check only this export's threads. It can be given several times",
      "--json": "Print the report as JSON",
      "--max-ids <n>": "How many thread ids to list for each cause. Default: 10, or 10000 with --json",
    },
    load: () => import("./verify.js"),
  },
  dev: {
    usage: "dev <file>",
    summary: "Serve the graphs that a file exports, with the inspector, and reload on a change",
    options: {
      "--port <number>": "The port on 127.0.0.1. With 0, any free one. Default: 2024 if it is free, or else any",
      "--origin <address>": "Let a page of yours, such as http://localhost:5173, call the API",
      "--recursion-limit <steps>": "How many steps a run may take. Default: 1000",
      "--read-only": "Show the threads in each graph's own checkpointer, and run nothing",
    },
    load: () => import("./dev.js"),
  },
};

import type { Command } from "./command.js";

/** A subcommand, as the help shows it. */
export interface Entry {
  readonly usage: string;
  readonly summary: string;
  readonly options: Readonly<Record<string, string>>;
  /** Loaded on demand, so that no command pays for another's dependencies. */
  readonly load: () => Promise<Command>;
}

/** Every subcommand, by name. */
export const COMMANDS: Readonly<Record<string, Entry>> = {
  dev: {
    usage: "dev <file>",
    summary: "Serves the graphs that a file exports, with the inspector, and reloads on a change",
    options: {
      "--port <number>": "The port on 127.0.0.1. Default: 2024. With 0, any free one",
      "--origin <address>": "Lets a page of yours, such as http://localhost:5173, call the API",
      "--recursion-limit <steps>": "How many steps a run may take. Default: 1000",
    },
    load: () => import("./dev.js"),
  },
};

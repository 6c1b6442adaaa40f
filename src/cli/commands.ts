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
export const COMMANDS: Readonly<Record<string, Entry>> = {};

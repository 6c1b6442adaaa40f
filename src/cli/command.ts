import { GraphError } from "../core/errors.js";

/** A subcommand's module. */
export interface CommandModule {
  /** Takes the arguments after the subcommand's name, and gives the exit code. The process stays while it has work. */
  run(args: string[]): number | Promise<number>;
}

/** The error for a command line that makes no sense. */
export function createUsageError(message: string): GraphError {
  return new GraphError("INVALID_OPTION", message);
}

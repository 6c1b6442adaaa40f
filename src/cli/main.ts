#!/usr/bin/env node
import manifest from "../../package.json" with { type: "json" };
import { quoteNames } from "../core/errors.js";
import { usageError } from "./command.js";
import { COMMANDS } from "./commands.js";
import { helpFor, overview } from "./help.js";
import { printError } from "./paint.js";

async function main([name = "--help", ...args]: string[]): Promise<number> {
  if (asksForHelp(name) || name === "help") return show(overview());
  if (name === "--version" || name === "-v") return show(manifest.version);
  if (!Object.hasOwn(COMMANDS, name))
    throw usageError(`There is no command '${name}'. Choose from ${quoteNames(Object.keys(COMMANDS))}.`);
  const entry = COMMANDS[name]!;
  return args.some(asksForHelp) ? show(helpFor(entry)) : (await entry.load()).run(args);
}

function asksForHelp(arg: string): boolean {
  return arg === "--help" || arg === "-h";
}

function show(text: string): number {
  console.log(text);
  return 0;
}

function fail(error: unknown): number {
  printError(error);
  return 2;
}

// A reader such as `head` may leave before all is printed.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") process.exitCode = fail(error);
});

main(process.argv.slice(2))
  .catch(fail)
  .then((code) => {
    process.exitCode ??= code;
  });

#!/usr/bin/env node
import manifest from "../../package.json" with { type: "json" };
import { quoteNames } from "../core/errors.js";
import { createUsageError } from "./command.js";
import { COMMANDS } from "./commands.js";
import { formatHelp, formatOverview } from "./help.js";
import { printError } from "./paint.js";

async function main([name = "--help", ...args]: string[]): Promise<number> {
  if (asksForHelp(name) || name === "help") return printAndSucceed(formatOverview());
  if (name === "--version" || name === "-v") return printAndSucceed(manifest.version);
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command)
    throw createUsageError(`There is no command '${name}'. Choose from ${quoteNames(Object.keys(COMMANDS))}.`);
  return args.some(asksForHelp) ? printAndSucceed(formatHelp(command)) : (await command.load()).run(args);
}

function asksForHelp(arg: string): boolean {
  return arg === "--help" || arg === "-h";
}

function printAndSucceed(text: string): number {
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

#!/usr/bin/env node
import manifest from "../../package.json" with { type: "json" };
import { quoted } from "../core/errors.js";
import { usageError } from "./command.js";
import { COMMANDS } from "./commands.js";
import { helpFor, overview } from "./help.js";
import { paint } from "./paint.js";

async function main([name = "--help", ...args]: string[]): Promise<number> {
  if (asksForHelp(name) || name === "help") return show(overview());
  if (name === "--version" || name === "-v") return show(manifest.version);
  if (!Object.hasOwn(COMMANDS, name))
    throw usageError(`There is no command '${name}'. Choose from ${quoted(Object.keys(COMMANDS))}.`);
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

/** An error with a code is ours, the system's or `parseArgs`'s, and explains itself. Any other is a bug. */
function fail(error: Error): number {
  console.error(`${paint("red", "error", process.stderr)}: ${"code" in error ? error.message : error.stack}`);
  return 2;
}

main(process.argv.slice(2))
  .catch(fail)
  .then((code) => {
    process.exitCode = code;
  });

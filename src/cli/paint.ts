import { styleText } from "node:util";
import { getMessage } from "../core/errors.js";

/** Colours text for a stream that is a terminal with colours. */
export function paint(colour: Parameters<typeof styleText>[0], text: string, stream: NodeJS.WriteStream): string {
  return stream.isTTY && stream.hasColors() ? styleText(colour, text) : text;
}

/** An error with a code is ours, the system's or `parseArgs`'s, and explains itself. Any other is a bug. */
export function printError(error: unknown): void {
  const text = error instanceof Error && !("code" in error) ? error.stack : getMessage(error);
  console.error(`${paint("red", "error", process.stderr)}: ${text}`);
}

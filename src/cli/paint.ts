import { styleText } from "node:util";

/** Colours text for a stream that is a terminal with colours. */
export function paint(colour: Parameters<typeof styleText>[0], text: string, stream: NodeJS.WriteStream): string {
  return stream.isTTY && stream.hasColors() ? styleText(colour, text) : text;
}

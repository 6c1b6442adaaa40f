import { tool } from "ai";
import { z } from "zod";
import { type Reply, scriptedModel } from "../../examples/common/scripted.js";

export const user = (content: string) => ({ messages: [{ role: "user" as const, content }] });
export const thread = { threadId: "t" };

/** A model that gives these replies in turn, and throws those that are errors. */
export function replying(...replies: (Reply | Error)[]) {
  return scriptedModel(() => {
    const reply = replies.shift() ?? new Error("The script has run out.");
    if (reply instanceof Error) throw reply;
    return reply;
  });
}

/** A tool that notes each input that it is run with. */
export function spy(options: object = {}) {
  const inputs: any[] = [];
  const execute = (input: unknown) => `ran ${inputs.push(input)}`;
  return Object.assign(tool({ inputSchema: z.object({ n: z.number().default(0) }), execute, ...options }), { inputs });
}

/** A conversation in short: texts, `name()` for calls, and `name: output` for results. */
export function brief(messages: readonly any[]): string[] {
  const short = ({ type, text, toolName, output }: any) =>
    type === "text"
      ? text
      : output
        ? `${toolName}: ${output.type === "text" ? output.value : output.type}`
        : `${toolName}()`;
  return messages.map(({ content }) => (typeof content === "string" ? content : content.map(short).join(" ")));
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

import { Command } from "../core/command.js";
import { Send } from "../core/send.js";
import type { Assistant } from "./assistant.js";
import { forbidden, invalid } from "./errors.js";
import { type Mode, SOURCES } from "./events.js";
import {
  absent,
  anything,
  type Check,
  checkpoint,
  count,
  flag,
  many,
  object,
  oneOf,
  type Shaped,
  shape,
  text,
} from "./fields.js";
import type { Start } from "./pauses.js";
import { type Stored, writesOf } from "./writes.js";

/** One stream mode or several. */
export const modes = many(oneOf(...(Object.keys(SOURCES) as Mode[])));

const send = shape({ node: text, input: anything });

const target: Check<string | Send> = (value, name) => {
  if (typeof value === "string") return value;
  const { node, input } = send(value, name);
  return new Send(text(node, `${name}.node`), input as never);
};

const FROM_AUTHORIZE = "A run's context comes from the server's authorize().";
const AT_COMPILE = "Pass it to compile().";

/** The body of a request that starts a run. */
export const runFields = {
  assistant_id: text,
  input: anything,
  command: shape({ resume: anything, update: (value) => value, goto: many(target) }),
  checkpoint,
  checkpoint_id: text,
  config: shape({ recursion_limit: count(1), configurable: checkpoint }),
  context: absent(FROM_AUTHORIZE),
  metadata: object,
  stream_mode: modes,
  stream_subgraphs: flag,
  stream_resumable: flag,
  multitask_strategy: oneOf("reject", "enqueue", "interrupt"),
  on_disconnect: oneOf("cancel", "continue"),
  if_not_exists: oneOf("create", "reject"),
  durability: oneOf("sync", "async", "exit"),
  checkpoint_during: flag,
  // An answer to a question that is not open is always refused.
  strict_resume: flag,
  interrupt_before: absent(AT_COMPILE),
  interrupt_after: absent(AT_COMPILE),
};

/** A request that starts a run. */
export type RunRequest = Shaped<typeof runFields>;

/** Whether a request brings input, an answer, or neither. */
export function kindOf({ input, command }: RunRequest): Start["kind"] {
  if (input !== undefined && input !== null && !command) return "input";
  return command && "resume" in command ? "resume" : "carry on";
}

/** What the graph is run with. */
export async function inputOf(assistant: Assistant, { input, command }: RunRequest, stored: Stored): Promise<unknown> {
  if (!command) return writesOf(assistant, input ?? null, "input", stored);
  if (input && (typeof input !== "object" || Object.keys(input).length > 0))
    throw invalid("A run takes input or command, not both.");
  const { goto, update, resume } = command;
  const { allow } = assistant.view;
  if (goto?.length && !allow.goto) throw forbidden("command.goto", "goto");
  if (Object.keys(update ?? {}).length > 0 && !allow.edits) throw forbidden("command.update", "edits");
  return new Command({ goto, resume, update: await writesOf(assistant, update, "edit", stored) } as never);
}

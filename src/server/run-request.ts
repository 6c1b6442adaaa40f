import * as v from "valibot";
import { Command } from "../core/command.js";
import { Send } from "../core/send.js";
import type { Assistant } from "./assistant.js";
import { ForbiddenError, InvalidRequestError } from "./errors.js";
import { PROTOCOL_MODES } from "./event-mapper.js";
import {
  anyObject,
  anyValue,
  checkpointAddress,
  flag,
  integer,
  oneOf,
  oneOrMany,
  partialObject,
  text,
  unsupported,
} from "./schemas.js";
import { type StateReader, toGraphUpdate } from "./writes.js";

/** One stream mode or several. */
export const streamModes = oneOrMany(oneOf(...PROTOCOL_MODES));

const sendTarget = v.pipe(
  partialObject({ node: text, input: anyValue }),
  v.transform(({ node, input }) => ({ node, input })),
  v.check(({ node }) => node !== undefined, "must name a node."),
  v.transform(({ node = "", input }) => new Send(node, input as never)),
);

const gotoTarget = v.lazy((value) => (typeof value === "string" ? text : sendTarget));

/** The body of a request that starts a run. */
export const runBody = partialObject({
  assistant_id: text,
  input: anyValue,
  command: partialObject({ resume: anyValue, update: v.unknown(), goto: oneOrMany(gotoTarget) }),
  checkpoint: checkpointAddress,
  checkpoint_id: text,
  config: partialObject({ recursion_limit: integer(1), configurable: checkpointAddress }),
  context: unsupported("A run's context comes from the server's authorize()."),
  metadata: anyObject,
  stream_mode: streamModes,
  stream_subgraphs: flag,
  stream_resumable: flag,
  multitask_strategy: oneOf("reject", "enqueue", "interrupt"),
  on_disconnect: oneOf("cancel", "continue"),
  if_not_exists: oneOf("create", "reject"),
  durability: oneOf("sync", "async", "exit"),
  checkpoint_during: flag,
  // An answer to a question that is not open is always refused.
  strict_resume: flag,
  interrupt_before: unsupported("Pass it to compile()."),
  interrupt_after: unsupported("Pass it to compile()."),
});

export type RunBody = v.InferOutput<typeof runBody>;

/** Whether a request brings new input, an answer, or neither. */
export function getRunKind({ input, command }: RunBody): "input" | "resume" | "continue" {
  if (input !== undefined && input !== null && !command) return "input";
  return command && "resume" in command ? "resume" : "continue";
}

/** What the graph is invoked with. It throws if the client may not send that. */
export async function toGraphInput(assistant: Assistant, body: RunBody, readState: StateReader): Promise<unknown> {
  const { input, command } = body;
  if (!command) return toGraphUpdate(assistant, input ?? null, "input", readState);
  if (input && (typeof input !== "object" || Object.keys(input).length > 0))
    throw new InvalidRequestError("A run takes input or command, not both.");
  const { goto, update, resume } = command;
  const { allow } = assistant.view;
  if (goto?.length && !allow.goto) throw new ForbiddenError("command.goto", "goto");
  if (Object.keys(update ?? {}).length > 0 && !allow.edits) throw new ForbiddenError("command.update", "edits");
  return new Command({ goto, resume, update: await toGraphUpdate(assistant, update, "edit", readState) } as never);
}

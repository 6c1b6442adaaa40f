import * as v from "valibot";
import { Command } from "../../core/command.js";
import { END } from "../../core/constants.js";
import { Send } from "../../core/send.js";
import { toGraphAnswers } from "../approvals.js";
import type { Assistant } from "../assistant.js";
import { ForbiddenError } from "../errors.js";
import {
  anyObject,
  anyValue,
  checkpointAddress,
  configurable,
  flag,
  integer,
  oneOf,
  oneOrMany,
  partialObject,
  resolveCheckpointId,
  text,
  unsupported,
} from "../schemas.js";
import { PROTOCOL_MODES } from "../streams/modes.js";
import { type StateReader, toGraphUpdate } from "../writes.js";
import type { RunKind } from "./pauses.js";

/** One stream mode or several. */
export const streamModes = oneOrMany(oneOf(...PROTOCOL_MODES));

const sendTarget = v.pipe(
  partialObject({ node: text, input: anyValue }),
  v.transform(({ node, input }) => ({ node, input })),
  v.check(({ node }) => node !== undefined, "must name a node."),
  v.transform(({ node = "", input }) => new Send(node, input as never)),
);

const gotoTarget = v.lazy((value) => (typeof value === "string" ? text : sendTarget));

const AFTER_SECONDS = "must be a number of seconds, from 0 to a year.";

/** The fields of a request that starts a run. */
export const runFields = {
  assistant_id: text,
  input: anyValue,
  command: partialObject({ resume: anyValue, update: v.unknown(), goto: oneOrMany(gotoTarget) }),
  checkpoint: checkpointAddress,
  checkpoint_id: text,
  config: partialObject({ recursion_limit: integer(1), configurable }),
  context: anyObject,
  metadata: anyObject,
  stream_mode: streamModes,
  stream_subgraphs: flag,
  stream_resumable: flag,
  multitask_strategy: oneOf("reject", "enqueue", "interrupt"),
  on_disconnect: oneOf("cancel", "continue"),
  if_not_exists: oneOf("create", "reject"),
  durability: oneOf("sync", "async", "exit"),
  checkpoint_during: flag,
  after_seconds: v.pipe(v.number(AFTER_SECONDS), v.minValue(0, AFTER_SECONDS), v.maxValue(366 * 86_400, AFTER_SECONDS)),
  // An answer to a question that is not open is always refused.
  strict_resume: flag,
  interrupt_before: unsupported("Pass it to compile()."),
  interrupt_after: unsupported("Pass it to compile()."),
};

/** The body of such a request. */
export const runBody = partialObject(runFields);

export type RunBody = v.InferOutput<typeof runBody>;

/** What a request brings. */
export function getRunKind({ input, command }: RunBody): RunKind {
  if (input !== undefined && input !== null && !command) return "input";
  return command && "resume" in command ? "resume" : "continue";
}

/** The checkpoint from which a request wants to run. */
export function getCheckpointId({ checkpoint, checkpoint_id, config }: RunBody): string | undefined {
  return resolveCheckpointId(checkpoint, checkpoint_id, config?.configurable?.checkpointId);
}

/** Whether a request is `goto: END` and nothing else, by which front ends drop a pause. */
export function isEndOfTurn({ input, command = {} }: RunBody): boolean {
  const isEmpty = Object.keys(input ?? {}).length === 0 && Object.keys(command).length === 1;
  return isEmpty && command.goto?.length === 1 && command.goto[0] === END;
}

/**
 * What the graph is invoked with, once `splitRequest` has seen to input beside a command.
 * It throws if the client may not send that.
 */
export async function toGraphInput(assistant: Assistant, body: RunBody, readState: StateReader): Promise<unknown> {
  const { input, command } = body;
  if (!command) return toGraphUpdate(assistant, input ?? null, "input", readState);
  const { goto, update } = command;
  const { allow } = assistant.view;
  if (goto?.length && !allow.goto) throw new ForbiddenError("command.goto", "goto");
  if (Object.keys(update ?? {}).length > 0 && !allow.edits) throw new ForbiddenError("command.update", "edits");
  const resume =
    "resume" in command ? toGraphAnswers(command.resume, (await readState())?.interrupts ?? []) : undefined;
  return new Command({ goto, resume, update: await toGraphUpdate(assistant, update, "edit", readState) } as never);
}

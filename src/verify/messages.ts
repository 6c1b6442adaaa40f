// Checks what waits in a thread's queue, with the code that a runner and a `receive` use for it.
import { quoteNames } from "../core/errors.js";
import type { ThreadRecord } from "../durable/format/records.js";
import { locateRoot } from "../durable/format/visit.js";
import type { Message } from "../durable/log/thread-queue.js";
import { findMailMisfit, toMail } from "../durable/waiting/mailbox.js";
import { migrateInput } from "../durable/waiting/migrate-input.js";
import { checkInput, decodeStart } from "../durable/waiting/run-requests.js";
import { listMailNames, listWaits } from "../durable/waiting/waits.js";
import { REQUEST } from "../durable/waiting/wake.js";
import { type Cause, explainCall, explainQueued, explainUnreadable } from "./causes.js";
import type { DryCall, DryRunner } from "./dry-run.js";
import type { StoredGraph } from "./owners.js";

const KEEP_NAME = "Keep that name in the inbox, and in the receive, until these threads have moved on.";

/**
 * The queued run that will find the thread as it is now, if one will. What the others find depends on the nodes. A
 * paused thread takes only a call, and one that is running takes none before it has moved on.
 */
export function findNextRun({ status }: ThreadRecord, runs: readonly Message[]): Message | undefined {
  if (status === "pending") return undefined;
  return status === "paused" ? runs.find(({ name }) => name === REQUEST.call) : runs[0];
}

/** Why a queued run could not start. With `isFirst`, its input has to do for a new thread. With `runner`, it is tried. */
export async function checkQueuedRun(
  { program, checkpointer }: StoredGraph,
  { threadId, text }: Message,
  isFirst: boolean,
  runner: DryRunner | undefined,
): Promise<Cause | undefined> {
  const threads = checkpointer["~graphs"];
  let call: DryCall;
  try {
    const { input, options, version, isTransformed = false } = decodeStart(threads, text);
    const migrated = migrateInput(program, input, { version, isTransformed, isFirst }, threads.createCodec(threadId));
    await checkInput(program, migrated, isFirst);
    call = { input: migrated, checkpointId: options.checkpointId };
  } catch (error) {
    return explainQueued(error);
  }
  const refusal = await runner?.tryCall(program, threadId, call);
  return refusal && explainCall(refusal);
}

/** Why a piece of unread mail could not be received. */
export async function checkMail({ program, checkpointer }: StoredGraph, piece: Message): Promise<Cause | undefined> {
  const [{ name }, codec] = [piece, checkpointer["~graphs"].createCodec(piece.threadId)];
  const cause = { kind: "mail", path: [], name } as const;
  if (!program.inbox.has(name)) return describeUnknownMail(name);
  try {
    toMail(piece, codec);
    const error = await findMailMisfit(piece, program.inbox, codec);
    const problem = `The mail '${name}' is unread, and no longer fits its schema.`;
    return error ? { ...cause, problem, fix: "Let the schema allow the old form too.", error } : undefined;
  } catch (error) {
    return explainUnreadable(error);
  }
}

export function describeUnknownMail(name: string): Cause {
  const problem = `The mail '${name}' is unread, and the inbox no longer has that name.`;
  return { kind: "mail", path: [], name, problem, fix: KEEP_NAME };
}

/** Why a `receive` would wait in vain: only the names that it was stored with wake it, and `deliver` refuses them all. */
export function checkReceives({ program }: StoredGraph, thread: ThreadRecord): Cause | undefined {
  if (!thread.origin) return undefined;
  for (const { question, site } of listWaits(thread, locateRoot(undefined))) {
    const names = listMailNames(question);
    const [name] = names;
    if (name === undefined || names.some((one) => program.inbox.has(one))) continue;
    const problem = `Node '${site.node}' waits for the mail ${quoteNames(names)}, which the inbox no longer has.`;
    return { kind: "mail", path: site.frame.path, name, problem, fix: KEEP_NAME };
  }
  return undefined;
}

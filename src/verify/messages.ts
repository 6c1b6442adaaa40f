// Checks what waits in a thread's queue, with the code that a runner and a `receive` use for it.
import { quoteNames } from "../core/errors.js";
import type { ThreadRecord } from "../durable/format/records.js";
import { locateRoot } from "../durable/format/visit.js";
import type { Message } from "../durable/log/thread-queue.js";
import { findMailMisfit, toMail } from "../durable/waiting/mailbox.js";
import { migrateInput } from "../durable/waiting/migrate-input.js";
import { checkInput, decodeStart } from "../durable/waiting/run-requests.js";
import { listMailNames, listWaits } from "../durable/waiting/waits.js";
import { type Cause, explainQueued, explainUnreadable } from "./causes.js";
import type { StoredGraph } from "./owners.js";

const KEEP_NAME = "Keep that name in the inbox, and in the receive, until these threads have moved on.";

/** Why a queued run could not start. With `isFirst`, its input has to do for a new thread. */
export async function checkQueuedRun(
  { program, checkpointer }: StoredGraph,
  { threadId, text }: Message,
  isFirst: boolean,
): Promise<Cause | undefined> {
  const threads = checkpointer["~graphs"];
  try {
    const { input, version, isTransformed = false } = decodeStart(threads, text);
    const migrated = migrateInput(program, input, { version, isTransformed, isFirst }, threads.createCodec(threadId));
    await checkInput(program, migrated, isFirst);
    return undefined;
  } catch (error) {
    return explainQueued(error);
  }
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

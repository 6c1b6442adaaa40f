// Adds mail and runs to a thread's queue.
import type { DeliverOptions, Mail } from "../../../types/api/waits.js";
import { checkOption, GraphError } from "../../core/errors.js";
import { createId } from "../../core/ids.js";
import { noop } from "../../core/promise.js";
import { parse, type Schema } from "../../core/schema.js";
import { checkKeys, suggestName } from "../../core/suggest.js";
import type { Program } from "../../engine/program.js";
import { encode } from "../codec/encode.js";
import { checkRequestId, checkThreadId, INTERNAL_PREFIX } from "../log/checks.js";
import type { ThreadManager } from "../log/thread-manager.js";
import type { NewMessage } from "../log/thread-queue.js";
import { hashSchema } from "./mailbox.js";

/** How many unread pieces of mail and queued runs one thread holds at most, and how many characters of them. */
const [MAX_MESSAGES, MAX_CHARACTERS] = [10_000, 64_000_000];

/** A message whose weight has yet to be worked out. */
export type MessageDraft = Omit<NewMessage, "threadId" | "weight">;

/** Posts the messages of one process. Those for one thread are stored in the order of their calls. */
export class Poster {
  /** For each thread, the end of the last call. */
  private readonly last = new Map<string, Promise<unknown>>();

  constructor(private readonly manager: ThreadManager) {}

  /** Validates mail, and stores it. With `sentAt`, it counts as having come then, and so meets a deadline since. */
  async deliver(program: Program, mail: Mail, options: DeliverOptions, sentAt?: number): Promise<void> {
    checkKeys("deliver", options, ["threadId", "requestId"]);
    const { threadId, requestId } = options ?? {};
    checkRequestId(requestId);
    const schema = findMailSchema(program, mail);
    await this.post(threadId, "deliver()", async () => {
      const { name, data: parsed } = await parseMail(program, mail);
      const text = JSON.stringify(encode(parsed, `the mail '${name}'`, this.manager.codecs));
      const id = requestId === undefined ? createId() : await deriveId(["mail", threadId, requestId]);
      return { id, name, graph: undefined, at: sentAt, delayMs: 0, text, note: hashSchema(schema) };
    });
  }

  /** Stores the message that `draft` gives, unless its id is taken. */
  post(threadId: string, purpose: string, draft: () => Promise<MessageDraft>): Promise<MessageDraft> {
    const isOwn = checkThreadId(threadId).startsWith(INTERNAL_PREFIX);
    checkOption("threadId", threadId, !isOwn, `an id that does not start with '${INTERNAL_PREFIX}'`);
    const queue = this.manager.requireQueue(purpose);
    const posting = Promise.all([draft(), this.last.get(threadId)]).then(async ([message]) => {
      // A short message weighs its share of the limit, so one sum holds both the number and the size down.
      const weight = Math.max(message.text.length, MAX_CHARACTERS / MAX_MESSAGES);
      // A request to cancel is how a full queue gets shorter.
      const limit = message.text === "" ? Number.MAX_SAFE_INTEGER : MAX_CHARACTERS;
      if ((await queue.post({ ...message, threadId, weight }, limit)) === "full") {
        const limits = `${MAX_MESSAGES} pieces of unread mail and queued runs, and ${MAX_CHARACTERS / 1e6} MB of them`;
        throw new GraphError(
          "QUEUE_FULL",
          `Thread '${threadId}' cannot take this. It holds at most ${limits}. Send it again once a run has taken some.`,
        );
      }
      this.manager.announceDue(threadId, message.at === undefined ? message.delayMs : message.at - Date.now());
      return message;
    });
    const ended = Promise.all([posting.catch(noop), this.last.get(threadId)]).then(() => {
      if (this.last.get(threadId) === ended) this.last.delete(threadId);
    });
    this.last.set(threadId, ended);
    return posting;
  }
}

/** Mail as its schema parses it. */
export async function parseMail(program: Program, mail: Mail): Promise<Mail> {
  const schema = findMailSchema(program, mail);
  return {
    name: mail.name,
    data: await parse(schema, mail.data, "INVALID_MAIL", () => `The mail '${mail.name}' is invalid`),
  };
}

function findMailSchema(program: Program, mail: Mail): Schema {
  checkOption("The mail", mail ?? null, typeof mail?.name === "string", "an object such as { name, data }");
  checkKeys("The mail", mail, ["name", "data"]);
  const { name } = mail;
  const schema = program.inbox.get(name);
  if (!schema) {
    const known = program.inbox.size > 0 ? suggestName(name, program.inbox.keys()) : " Declare it: { inbox }.";
    throw new GraphError("INVALID_MAIL", `The graph's inbox has no mail named '${name}'.${known}`);
  }
  return schema;
}

/** A UUID that stands for these texts. Callers choose them, so no two may be able to share one. */
export async function deriveId(parts: readonly string[]): Promise<string> {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(parts))));
  const hex = Array.from(hash.subarray(0, 16), (byte) => (byte + 256).toString(16).slice(1)).join("");
  return hex.replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-8$3-a$4-");
}

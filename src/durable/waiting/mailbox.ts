import type { Mail } from "../../../types/api/waits.js";
import { Queue } from "../../core/collections.js";
import { GraphError } from "../../core/errors.js";
import { hashText } from "../../core/ids.js";
import type { Json } from "../../core/json.js";
import { andThen, awaitAll, isPromise, type MaybePromise } from "../../core/promise.js";
import { formatIssue, type Schema } from "../../core/schema.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { Message, ThreadQueue } from "../log/thread-queue.js";
import type { ThreadWriter } from "../log/writer.js";
import { describeOutput, findOutputIssue } from "../thread/schema-output.js";

/** A run's copy of its thread's unread mail. `receive` is synchronous, so the mail has to be here before it is asked for. */
export class Mailbox {
  private readonly unread = new Map<string, Queue<Message>>();
  /** The number of the last piece that has been fetched. */
  private last = 0;
  /** How many pieces have been taken. */
  taken = 0;
  /** Why pieces from before a deploy do not fit their schemas, by id. */
  private readonly misfits = new Map<string, string>();
  /** The read that is under way, and the one that all who ask meanwhile will share. */
  private reading: Promise<void> | undefined;
  private following: Promise<void> | undefined;

  constructor(
    private readonly queue: ThreadQueue,
    private readonly writer: ThreadWriter,
    private readonly inbox: Program["inbox"],
    private readonly codec: ValueCodec,
  ) {}

  /** Fetches all that has been delivered by now. */
  refresh(): MaybePromise<void> {
    if (!this.reading) return this.read();
    this.following ??= this.reading.then(() => {
      this.following = undefined;
      return this.refresh();
    });
    return this.following;
  }

  /**
   * Takes the oldest piece with one of these names, unless it came after `until`, and gives it as a stored answer. The
   * caller must put that in the document at once, since the next record's commit marks the piece as read.
   */
  take(names: readonly string[], until = Infinity): Json | undefined {
    let oldest: Message | undefined;
    for (const name of names) {
      const first = this.unread.get(name)?.peek();
      if (first && first.number < (oldest?.number ?? Infinity)) oldest = first;
    }
    if (!oldest || oldest.at > until) return undefined;
    const misfit = this.misfits.get(oldest.id);
    if (misfit) {
      const problem = `Thread '${this.codec.threadId}' has mail '${oldest.name}' that no longer fits its schema: ${misfit}.`;
      throw new GraphError("MIGRATION_NEEDED", `${problem} Let the schema allow the old form too.`);
    }
    this.unread.get(oldest.name)?.shift();
    this.taken++;
    // It stays without its text, so that its id is still known.
    this.writer.changeMessage({ id: oldest.id, state: "read" });
    return toAnswer(oldest);
  }

  private check(piece: Message): MaybePromise<void> {
    return findMailMisfit(piece, this.inbox, this.codec)?.then((misfit) => {
      if (misfit) this.misfits.set(piece.id, misfit);
    });
  }

  private read(): MaybePromise<void> {
    const fetching = andThen(this.queue.listMail(this.writer.lease.lease.threadId, this.last), (mail) =>
      andThen(awaitAll(mail.map((piece) => this.check(piece))), () => mail),
    );
    const reading = andThen(fetching, (mail) => {
      this.reading = undefined;
      for (const piece of mail) {
        if (!this.unread.has(piece.name)) this.unread.set(piece.name, new Queue());
        this.unread.get(piece.name)?.push(piece);
        this.last = piece.number;
      }
    });
    if (!isPromise(reading)) return;
    this.reading = reading.catch((error) => {
      this.writer.fail(error);
      throw error;
    });
    return this.reading;
  }
}

/**
 * Gives a run its thread's mail, and with each of its commits what has come since. A graph with no inbox needs it only if
 * it carries on, since its thread may wait for mail from before a deploy.
 */
export function openMailbox(
  thread: { mailbox: Mailbox | undefined; readonly program: Program; readonly codec: ValueCodec },
  writer: ThreadWriter,
  queue: ThreadQueue | undefined,
  carriesOn: boolean,
): MaybePromise<void> {
  const hasInbox = thread.program.inbox.size > 0;
  if (!queue || !(hasInbox || carriesOn)) return;
  const mailbox = new Mailbox(queue, writer, thread.program.inbox, thread.codec);
  thread.mailbox = mailbox;
  if (hasInbox) writer.onFlush = () => mailbox.refresh();
  if (writer.lease.head.backlog) return mailbox.refresh();
}

/** Why a piece of mail no longer fits its schema. Only mail that another schema has parsed is looked into. */
export function findMailMisfit(
  piece: Message,
  inbox: Program["inbox"],
  codec: ValueCodec,
): Promise<string | undefined> | undefined {
  const schema = inbox.get(piece.name);
  if (!schema || piece.note === hashSchema(schema)) return undefined;
  return findOutputIssue(schema, toMail(piece, codec).data).then((issue) => issue && formatIssue(issue));
}

const schemaHashes = new WeakMap<Schema, string>();

/** Stands for the form that a schema gives. It is stored with each piece of mail. */
export function hashSchema(schema: Schema): string {
  const hash = schemaHashes.get(schema) ?? hashText(describeOutput(schema) ?? "");
  schemaHashes.set(schema, hash);
  return hash;
}

/** A stored piece of mail, as `receive` would give it. */
export function toMail(message: Message, codec: ValueCodec): Mail {
  return { name: message.name, data: codec.decode(JSON.parse(message.text)) };
}

function toAnswer({ name, text }: Message): Json {
  return { name, data: JSON.parse(text) };
}

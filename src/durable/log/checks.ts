import { checkChoice, checkOption } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import type { ClassCodec } from "../codec/class-codec.js";
import type { ThreadPage, ThreadQuery } from "./thread-log.js";

/** Starts the ids of the threads that the library keeps for itself. They are not listed. */
export const INTERNAL_PREFIX = "~stepgraph/";
/** The same for those of them that are kept until they are removed. */
export const ALARM_PREFIX = `${INTERNAL_PREFIX}alarm/`;

/** Text that every database keeps as it is: no NUL, and no half of a surrogate pair. */
export function isStorableText(text: unknown): text is string {
  return typeof text === "string" && !/[\0\p{Surrogate}]/u.test(text);
}

/** Refuses a thread id that a database would not keep. */
export function checkThreadId(threadId: string): string {
  const valid = isStorableText(threadId) && threadId.length > 0 && threadId.length <= 512;
  checkOption(
    "threadId",
    threadId ?? null,
    valid,
    "given with a checkpointer, as text of 1 to 512 characters with no NUL",
  );
  return threadId;
}

/** Refuses a request id that is given and is no text. */
export function checkRequestId(requestId: string | undefined): void {
  checkOption("requestId", requestId, typeof requestId === "string" && requestId !== "", "text that is not empty");
}

/** Refuses metadata that is given and is not flat and small. Only `changes` may hold `undefined`. */
export function checkMetadata(metadata: unknown, changes = false): void {
  const isPlain = (value: unknown): boolean =>
    isStorableText(value) ||
    Number.isFinite(value) ||
    typeof value === "boolean" ||
    value === null ||
    (changes && value === undefined);
  const valid =
    isPlainObject(metadata) &&
    Object.entries(metadata).flat().every(isPlain) &&
    JSON.stringify(metadata).length < 16_384;
  checkOption("metadata", metadata, valid, "an object of strings, finite numbers, booleans and null, below 16 kB");
}

/** Refuses codecs that could not tell their instances apart. */
export function checkCodecs(codecs: readonly ClassCodec[]): void {
  const valid =
    Array.isArray(codecs) &&
    new Set(codecs.map(({ name }) => name)).size === codecs.length &&
    codecs.every(({ name, type, test, encode, decode }) => name && (type || test) && encode && decode);
  checkOption("codecs", codecs, valid, "a list in which each has its own name, a type or a test, encode and decode");
}

/** Refuses an offset that is given and is no whole number from 0 up. */
export function checkOffset(offset: number | undefined): void {
  checkOption("offset", offset, Number.isSafeInteger(offset) && Number(offset) >= 0, "a whole number from 0 up");
}

/** Checks a query, and fills in its defaults. */
export function toThreadPage(query: ThreadQuery, limit: number): ThreadPage {
  const { status, metadata = {}, orderBy = "threadId", after } = query;
  checkChoice("status", status, ["done", "paused", "failed", "cancelled", "pending", "empty"]);
  checkChoice("orderBy", orderBy, ["threadId", "createdAt", "updatedAt"]);
  checkMetadata(metadata);
  const last: Partial<Exclude<typeof after, string>> = typeof after === "string" ? { threadId: after } : after;
  const time = orderBy === "threadId" ? 0 : new Date(last?.[orderBy] ?? Number.NaN).getTime();
  checkOption(
    "after",
    after,
    isStorableText(last?.threadId) && time >= 0,
    "a thread that listThreads gave, or in the order of ids its id",
  );
  const threadId = last?.threadId;
  return { status, metadata, orderBy, after: threadId === undefined ? undefined : { threadId, time }, limit };
}

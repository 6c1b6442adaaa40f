import type { Json } from "../../core/json.js";
import { Lru } from "../../core/lru.js";
import type { LoadedDocument } from "./document.js";
import type { LogHead } from "./thread-log.js";

const MAX_THREADS = 1_000;
const MAX_CHARACTERS = 32 * 2 ** 20;
/** The documents of so many threads are kept as their runs left them. */
const MAX_RAW = 16;
/** V8 copies a shorter slice of a text. */
const MIN_SLICE = 13;
/** A part with so many characters is not looked into a second time. */
const MIN_NOTED = 512;

/**
 * The latest documents of the threads that were last used.
 *
 * A document counts by its characters. But in V8, a slice of a text keeps that whole text in memory, so 200 characters
 * of a page may weigh a megabyte. The texts of all but the latest few documents are therefore made to stand alone.
 */
export class DocumentCache {
  private readonly entries = new Lru<{ loaded: LoadedDocument; writer: string }>(MAX_THREADS, MAX_CHARACTERS);
  private readonly raw = new Map<string, LoadedDocument>();
  private readonly detached = new WeakSet<object>();

  /** A thread's document, if it is the one at this head. */
  get(threadId: string, { seq, writer }: LogHead): LoadedDocument | undefined {
    const cached = this.entries.get(threadId);
    return cached?.loaded.seq === seq && cached.writer === writer ? cached.loaded : undefined;
  }

  /** Keeps a document that has been read from its log. */
  setLoaded(threadId: string, loaded: LoadedDocument, writer: string): void {
    this.detach(threadId);
    this.entries.set(threadId, { loaded, writer }, loaded.usage.load);
  }

  /** Keeps a document that a run has written. */
  setWritten(threadId: string, loaded: LoadedDocument, writer: string): void {
    this.setLoaded(threadId, loaded, writer);
    if (this.raw.set(threadId, loaded).size <= MAX_RAW) return;
    for (const { document } of this.raw.values()) this.detach(document);
    this.raw.clear();
  }

  /** Drops one thread, or all. */
  delete(threadId?: string): void {
    for (const known of [this.entries, this.raw]) {
      if (threadId === undefined) known.clear();
      else known.delete(threadId);
    }
  }

  /** Gives the characters that it has come across. */
  private detach(tree: Json | undefined): number {
    if (typeof tree === "string") {
      // To look a text up as a key gives it characters of its own, in place.
      if (tree.length >= MIN_SLICE) void (tree in Object.prototype);
      return tree.length;
    }
    if (typeof tree !== "object" || tree === null || this.detached.has(tree)) return 8;
    let size = 0;
    for (const part of Array.isArray(tree) ? tree : Object.values(tree)) size += this.detach(part);
    if (size >= MIN_NOTED) this.detached.add(tree);
    return size;
  }
}

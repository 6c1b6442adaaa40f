// Finds threads by the words in their id, their metadata and their first input. No index of the database covers
// those, so a search walks the threads, the latest first, until it has a page. Each input is read once, when its run
// first stops or else at the first search, and then kept.
import { getChild, isJsonArray, isJsonObject, isSameJson, type Json, type JsonObject } from "../../core/json.js";
import { Lru } from "../../core/lru.js";
import { awaitAll, noop } from "../../core/promise.js";
import { yieldToEventLoop } from "../../core/timers.js";
import type { Checkpointer, ThreadInfo, ThreadMetadata } from "../../index.js";
import type { HostedGraph } from "../../integration/index.js";
import { toClientMetadata } from "../../server/metadata.js";
import { toChatMessage } from "../chat.js";
import { formatLiteral, toGlimpse } from "../glimpse.js";
import { MAX_THREADS, type ThreadList, type ThreadRow, type ThreadRowStatus } from "../protocol.js";
import { getInputFormSchema } from "./schemas.js";
import type { InputSummary, TraceStore } from "./trace-store.js";
import { readStoredValues } from "./values.js";

/** How much of an input is searched. */
const MAX_CHARACTERS = 10_000;
const KEPT_CHARACTERS = 50_000_000;
/** Within quotes, a word may have spaces. */
const WORD = /(?:"[^"]*"?|[^\s"])+/g;
const BATCH = 250;
const NO_INPUT: InputSummary = { glimpse: "", words: "" };

export interface ThreadQuery {
  /** Each of its words has to occur. */
  readonly text: string;
  readonly status: ThreadRowStatus | undefined;
  readonly limit: number;
}

/** Where a graph's threads are. */
export interface ThreadSource {
  readonly graph: HostedGraph;
  readonly checkpointer: Checkpointer;
  /** What tells them from those of other graphs. */
  readonly metadata: ThreadMetadata;
  isRunning(thread: string): boolean;
}

/** A thread, with the texts that a search reads in lower case. */
interface Entry extends InputSummary {
  readonly info: ThreadInfo;
  readonly id: string;
  /** Each as `key=value`. */
  readonly metadata: readonly string[];
}

/** Searches the threads of one graph. */
export class ThreadSearch {
  /** The input's keys, each with the value that it has if the input leaves it out. */
  private defaults: ReadonlyMap<string, Json | undefined> | undefined;
  private readonly entries = new Lru<Entry>(MAX_THREADS, KEPT_CHARACTERS);
  private warming: Promise<unknown> | undefined;
  private hasSearched = false;

  constructor(
    private readonly source: ThreadSource,
    /** Keeps the inputs across loads. */
    private readonly traces: TraceStore | undefined,
  ) {}

  /** `signal` says that nobody waits for the result any more. */
  async find({ text, status, limit }: ThreadQuery, signal?: AbortSignal): Promise<ThreadList> {
    const words = Array.from(text.toLowerCase().matchAll(WORD), ([word]) => word.replaceAll('"', "")).filter(Boolean);
    this.hasSearched ||= words.length > 0;
    const threads: ThreadRow[] = [];
    let searched = 0;
    for await (const batch of this.listBatches(text.trim(), status, words.length > 0 ? Infinity : limit + 1)) {
      for (const entry of await this.toEntries(batch)) {
        const row = matches(words, entry) && this.toRow(entry);
        if (!row || (status && row.status !== status)) continue;
        if (threads.length === limit) return { threads, hasMore: true };
        threads.push(row);
      }
      searched += batch.length;
      if (searched >= MAX_THREADS + limit || signal?.aborted) return { threads, hasMore: false, searched: MAX_THREADS };
      await yieldToEventLoop();
    }
    return { threads, hasMore: false };
  }

  /** Reads a thread's input, unless that is kept. If this fails, a search tries again. */
  async add(thread: ThreadInfo): Promise<void> {
    await this.toEntries([thread]).catch(noop);
  }

  /** Loads the inputs, so that the first search is as quick as any other. If that comes meanwhile, it takes over. */
  warmUp(): void {
    this.warming ??= (async () => {
      for await (const batch of this.listBatches("", undefined, Infinity)) {
        if (this.hasSearched) return;
        await this.toEntries(batch).then(yieldToEventLoop);
      }
    })().catch(noop);
  }

  /** The thread with exactly this id comes first, however old it is. */
  private async *listBatches(id: string, status: ThreadQuery["status"], wanted: number): AsyncGenerator<ThreadInfo[]> {
    const { checkpointer, metadata } = this.source;
    const named = id ? await checkpointer.getThread(id).catch(noop) : undefined;
    const isOwn = named && Object.entries(metadata).every(([key, value]) => named.metadata[key] === value);
    let batch = named && isOwn ? [named] : [];
    const query = { metadata, status: status === "running" ? "pending" : status, orderBy: "updatedAt" } as const;
    // The database cannot tell a running thread from one whose process has died.
    for await (const info of checkpointer.listThreads({
      ...query,
      limit: query.status === "pending" ? Infinity : wanted,
    })) {
      if (info.threadId !== id) batch.push(info);
      if (batch.length < BATCH) continue;
      yield batch;
      batch = [];
    }
    yield batch;
  }

  private async toEntries(threads: readonly ThreadInfo[]): Promise<readonly Entry[]> {
    const read: [string, number, InputSummary][] = [];
    const createEntry = async (info: ThreadInfo): Promise<Entry> => {
      const [id, created] = [info.threadId, info.createdAt.getTime()];
      const known = info.status === "empty" ? NO_INPUT : this.traces?.findInput(id, created);
      // One thread that cannot be read must not hide the others.
      const input = known ?? (await this.readInput(id).catch(noop));
      const entry = { ...(input ?? NO_INPUT), info, id: id.toLowerCase(), metadata: listMetadata(info) };
      if (input && !known) read.push([id, created, input]);
      if (input) this.entries.set(id, entry, entry.words.length);
      return entry;
    };
    const found = await awaitAll(threads.map((info) => this.findEntry(info) ?? createEntry(info)));
    if (read.length > 0) this.traces?.setInputs(read);
    return found;
  }

  private findEntry({ threadId, status, updatedAt }: ThreadInfo): Entry | undefined {
    const entry = this.entries.get(threadId);
    return entry?.info.status === status && entry.info.updatedAt.getTime() === updatedAt.getTime() ? entry : undefined;
  }

  /** An input is not stored as such. It is the part of the first state that differs from the defaults. */
  private async readInput(thread: string): Promise<InputSummary> {
    const { graph } = this.source;
    this.defaults ??= findDefaults(graph);
    for await (const record of graph.createCheckpointReader(thread).listRecords("1", "1")) {
      const values = readStoredValues(graph, record);
      // A thread of a real database may be another graph's.
      const others = Object.keys(record.values ?? {}).flatMap((key) => (graph.keys.has(key) ? [] : [[key] as const]));
      const given = [...this.defaults, ...others].flatMap(([key, fallback]) => {
        const value = getChild(values, key);
        return value === undefined || isSameJson(value, fallback) ? [] : [[key, value] as const];
      });
      const input = Object.fromEntries(given);
      const glimpse = given.length === 0 ? "" : toGlimpse(given.length === 1 ? given[0]?.[1] : input);
      return { glimpse, words: listWords(input).toLowerCase() };
    }
    return NO_INPUT;
  }

  private toRow({ info: { threadId: id, status, updatedAt }, glimpse }: Entry): ThreadRow {
    return { id, glimpse, status: this.source.isRunning(id) ? "running" : status, updatedAt: updatedAt.getTime() };
  }
}

/** A thread's metadata as the application and the API's clients wrote it, without the keys that the library adds. */
export function readOwnMetadata({ metadata }: ThreadInfo): JsonObject {
  const { graph_id, assistant_id, ...ofClients } = toClientMetadata(metadata);
  const others = Object.entries(metadata).filter(([key]) => !/^(server:|client:|~)/.test(key));
  return { ...Object.fromEntries(others), ...(ofClients as JsonObject) };
}

function listMetadata(info: ThreadInfo): string[] {
  return Object.entries(readOwnMetadata(info)).map(([key, value]) =>
    `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`.toLowerCase(),
  );
}

/** A word such as `user=ada` matches only a whole entry of the metadata. */
function matches(words: readonly string[], entry: Entry): boolean {
  return words.every(
    (word) =>
      entry.id.includes(word) ||
      entry.words.includes(word) ||
      entry.metadata.some((one) => (/.=./.test(word) ? one === word : one.includes(word))),
  );
}

function findDefaults(graph: HostedGraph): Map<string, Json | undefined> {
  const { properties = {} } = getInputFormSchema(graph);
  const findDefault = (key: string): Json | undefined => {
    try {
      const stored = graph.keys.get(key)?.channel.fromCheckpoint().checkpoint();
      return stored === undefined ? properties[key]?.default : graph.createCodec("").encode(stored, key);
    } catch {
      return undefined;
    }
  };
  return new Map(
    Array.from(graph.inputSchemas.keys(), (key) => [key, graph.isEntrypoint ? undefined : findDefault(key)]),
  );
}

/** The texts and numbers in a value. Of a message, only what it says. */
function listWords(input: Json): string {
  let words = "";
  const add = (tree: Json | undefined): void => {
    if (words.length >= MAX_CHARACTERS) return;
    const [message, literal] = [toChatMessage(tree), formatLiteral(tree)];
    if (message) for (const part of message.parts) add("text" in part ? part.text : part.value);
    else if (literal === undefined && (isJsonArray(tree) || isJsonObject(tree))) Object.values(tree).forEach(add);
    else words += `${(literal ?? String(tree)).slice(0, MAX_CHARACTERS)}\n`;
  };
  add(input);
  return words;
}

import type { RunResult, Snapshot } from "../../types/api/results.js";
import type { HistoryQuery, ThreadAddress } from "../../types/api/run-options.js";
import { CancellationToken, delay, linkSignal, raceCancellation } from "../core/cancellation.js";
import { AbortError, checkChoice, checkOption, GraphError } from "../core/errors.js";
import { createId } from "../core/fingerprint.js";
import { markHandled, noop } from "../core/promise.js";
import { MODES } from "../pregel/invoke.js";
import type { AnyChunk } from "../pregel/outlet.js";
import { Desk } from "./desk.js";
import { pack, unpack } from "./parcel.js";
import type { Call, Outcome, Parcel, RunOrder, StreamOrder } from "./protocol.js";
import type { Service } from "./service.js";
import { tail } from "./tail.js";
import type { RemoteRun, RemoteRunOptions, RemoteUpdateOptions } from "./types.js";
import type { Wire } from "./wire.js";

/** How long a caller waits for a run that it has cancelled. There may be no worker to confirm that it has stopped. */
const STOP_MS = 5_000;

type StreamOptions = RemoteRunOptions & { streamMode?: string | readonly string[]; subgraphs?: boolean };

/** A call that is under way, for a caller who waits for it. */
interface Started {
  readonly id: string;
  /** Whether it has put anything on the shelf. */
  readonly shelved: boolean;
  readonly outcome: Promise<Outcome>;
}

/** The run-time side of `RemoteGraph`. Its functions can be passed around on their own. */
export class Remote {
  private readonly desk: Desk;

  constructor(
    private readonly service: Service,
    private readonly taskQueue: string,
    private readonly graph: string,
    private readonly wire: Wire,
    readonly close: () => Promise<void>,
  ) {
    this.desk = new Desk(service, taskQueue, graph, wire);
  }

  readonly invoke = (input: unknown, options: RemoteRunOptions): Promise<RunResult> => this.call("run", input, options);

  readonly start = async (input: unknown, options: RemoteRunOptions): Promise<RemoteRun<RunResult>> => {
    const runId = this.newId();
    checkOption("start's signal", options?.signal, false, "left out. Use cancel(runId)");
    await this.submit(runId, "run", orderOf(input, options), new CancellationToken());
    return { runId, result: () => this.result(runId), cancel: () => this.cancel(runId) };
  };

  readonly result = async (runId: string): Promise<RunResult> => this.open(await this.service.outcome(runId));

  readonly cancel = async (runId: string): Promise<void> => {
    await this.service.cancel(runId);
    await delay(STOP_MS, new CancellationToken(), this.service.outcome(runId).catch(noop));
  };

  readonly stream = (input: unknown, options: StreamOptions): AsyncIterableIterator<AnyChunk> => {
    const cancel = new CancellationToken();
    const chunks = this.chunks(input, options, cancel);
    const leave = chunks.return.bind(chunks);
    // A generator that waits for its next chunk hears of nothing else, so it has to be woken first.
    chunks.return = (value) => {
      cancel.cancel(new AbortError(new Error("its stream was closed")));
      return leave(value);
    };
    return chunks;
  };

  readonly updateState = (thread: ThreadAddress, update: unknown, options?: RemoteUpdateOptions): Promise<Snapshot> =>
    this.call("update", update, { ...options, threadId: thread.threadId, checkpointId: thread.checkpointId });

  readonly getState = async ({ threadId, checkpointId }: ThreadAddress): Promise<Snapshot | undefined> =>
    (await this.look("getState", { threadId, checkpointId }))[0];

  readonly getStateHistory = (query: HistoryQuery): AsyncIterable<Snapshot> => this.history(query);

  private async *history({ threadId, limit = Infinity, before }: HistoryQuery): AsyncGenerator<Snapshot> {
    do {
      const page = await this.look("getStateHistory", { threadId, limit, before });
      yield* page;
      limit -= page.length;
      before = page.at(-1)?.checkpointId;
    } while (limit > 0 && before !== undefined);
  }

  private async look(op: "getState" | "getStateHistory", query: object): Promise<Snapshot[]> {
    const callId = this.newId();
    const parcel = await this.desk.send<Parcel>({
      graph: this.graph,
      op,
      callId,
      query: this.wire.encode(query, "the query"),
    });
    const text = await unpack(this.desk, parcel);
    if (typeof parcel !== "string") await this.desk.clear(callId).catch(noop);
    return text ? text.split("\n").map((line) => this.wire.decode(line)) : [];
  }

  private async call<T>(kind: Call["kind"], input: unknown, options: RemoteRunOptions): Promise<T> {
    const [order, cancel] = [orderOf(input, options), new CancellationToken()];
    const unfollow = options.signal && linkSignal(options.signal, cancel);
    try {
      const started = await this.begin(this.newId(), kind, order, cancel);
      return await this.collect(started, cancel);
    } finally {
      unfollow?.();
    }
  }

  private async *chunks(
    input: unknown,
    options: StreamOptions,
    cancel: CancellationToken,
  ): AsyncGenerator<AnyChunk, unknown> {
    const { streamMode = "updates", subgraphs = false, ...rest } = options ?? {};
    const id = this.newId();
    const stream: StreamOrder = { log: `${id}/chunks`, modes: [streamMode].flat(), subgraphs };
    for (const mode of stream.modes) checkChoice("streamMode", mode, MODES);
    const order = { ...orderOf(input, rest), stream };
    const unfollow = options.signal && linkSignal(options.signal, cancel);
    let started: Started | undefined;
    try {
      started = await this.begin(id, "run", order, cancel);
      for await (const line of tail(this.desk, stream.log, started.outcome, cancel)) yield this.wire.decode(line);
      const collecting = this.collect<RunResult>(started, cancel);
      started = undefined;
      const result = await collecting;
      if (result.status === "paused")
        yield { type: "paused", data: { next: result.next, interrupts: result.interrupts }, path: [] };
      return result;
    } finally {
      unfollow?.();
      if (started && cancel.reason) await this.collect(started, cancel).catch(noop);
    }
  }

  private async begin(id: string, kind: Call["kind"], order: RunOrder, cancel: CancellationToken): Promise<Started> {
    const parcel = await this.submit(id, kind, order, cancel);
    const outcome = markHandled(this.service.outcomeOn(this.taskQueue, id));
    cancel.onCancel(() => this.service.cancel(id).catch(noop));
    return { id, shelved: typeof parcel !== "string" || order.stream !== undefined, outcome };
  }

  private async submit(id: string, kind: Call["kind"], order: RunOrder, cancel: CancellationToken): Promise<Parcel> {
    const text = this.wire.encode(order, "call");
    const ready = this.service.expectWorker(this.taskQueue).then(() => pack(this.desk, id, text));
    const parcel = await raceCancellation(ready, cancel);
    await this.service.start(id, this.taskQueue, { kind, graph: this.graph, order: parcel });
    return parcel;
  }

  /** Nobody else knows this call's id, so what it left on the shelf can go. What stays is swept later. */
  private async collect<T>({ id, shelved, outcome }: Started, cancel: CancellationToken): Promise<T> {
    const clear = (): Promise<void> => this.desk.clear(id).catch(noop);
    const ended = await raceCancellation(outcome, cancel).catch(async (error) => {
      if (cancel.reason)
        await delay(STOP_MS, new CancellationToken(), outcome.catch(noop).then(shelved ? clear : noop));
      throw error;
    });
    try {
      return await this.open(ended);
    } finally {
      if (shelved || typeof ended.parcel !== "string") await delay(STOP_MS, new CancellationToken(), clear());
    }
  }

  private async open<T>({ parcel, failure }: Outcome): Promise<T> {
    const value = this.wire.decode<T>(await unpack(this.desk, parcel));
    if (failure) throw value;
    return value;
  }

  private newId(): string {
    return `stepgraph-${createId()}`;
  }
}

function orderOf(input: unknown, given: RemoteRunOptions | undefined): RunOrder {
  const { signal, contextSeed: seed, ...options } = given ?? ({} as RemoteRunOptions);
  const { context, drain, hooks } = options as Record<string, unknown>;
  if (context !== undefined) {
    const fix = "Pass contextSeed, and make the context from it with createWorker({ context }).";
    throw new GraphError("INVALID_CONTEXT", `A context is never stored, so it cannot be sent to a worker. ${fix}`);
  }
  checkOption("drain", drain, false, "left out. A worker drains its runs when it shuts down");
  checkOption("hooks", hooks, false, "given to compile(), since code cannot be sent to a worker");
  checkOption("signal", signal, signal?.aborted !== undefined, "an AbortSignal");
  checkOption("threadId", options.threadId ?? null, typeof options.threadId === "string", "given, as text");
  return { input, options, seed };
}

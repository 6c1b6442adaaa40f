import { hasFields } from "../core/freeze.js";
import { noop } from "../core/promise.js";
import { share } from "../core/shared.js";
import { unrefTimer } from "../core/timers.js";
import type { Checkpointer } from "../index.js";
import { GraphRunner } from "../runner/runner.js";
import { type Assistant, createAssistants } from "./assistant.js";
import { NotFoundError } from "./errors.js";
import type { ContextSeed, HandlerOptions, HandlerSettings } from "./options.js";
import { Affinity } from "./runs/affinity.js";
import { ContextKeeper } from "./runs/contexts.js";
import { RunStore } from "./runs/run-store.js";
import { Feeds, type Follower } from "./streams/feeds.js";
import { Mirror } from "./streams/mirror.js";
import { ThreadWatcher } from "./streams/thread-watcher.js";
import { ThreadStore } from "./thread-store.js";

/** Runs that clients are streaming take slots too, and must leave some for the queue. */
const SLOTS = 2_000;

/** Of the handlers that share a runner, any may be the one to carry out a run. */
const contextKeepers = share("contextKeepers", () => new WeakMap<GraphRunner, ContextKeeper>());

/** How the inspector follows what clients of the API do. */
export interface ServiceObserver {
  /** Gives what its runner's functions take in place of the handler's seed. */
  toSeed?(seed: ContextSeed): unknown;
  onThreadDeleted(threadId: string): void;
}

/** What a Cloudflare Worker's `fetch` gets as its third argument. */
export interface RequestHost {
  waitUntil?(work: Promise<unknown>): void;
}

/** All that one handler holds, for its routes to share. */
export class GraphService {
  readonly assistants: ReadonlyMap<string, Assistant>;
  /** Absent if no graph has a checkpointer. */
  readonly runner: GraphRunner | undefined;
  readonly threads: ThreadStore;
  readonly runs: RunStore;
  readonly feeds: Feeds;
  readonly affinity: Affinity;
  readonly contexts: ContextKeeper;
  /** The runner, unless the application gave it. */
  private readonly ownRunner: GraphRunner | undefined;
  private readonly mirrors = new Map<Checkpointer | undefined, Mirror>();
  private readonly watchers = new Map<Checkpointer, ThreadWatcher>();
  private readonly reported = new WeakSet<object>();
  private readonly drainListeners = new Set<() => void>();
  private draining: Promise<void> | undefined;
  private isDrained = false;
  /** Starts the handler's own runner, unless that has been done. */
  private serve = noop;

  constructor(
    options: HandlerOptions,
    readonly settings: HandlerSettings,
    follow: Follower,
    readonly observer?: ServiceObserver,
  ) {
    const given = options.runner instanceof GraphRunner ? options.runner : undefined;
    this.assistants = createAssistants(options, settings.allow, given);
    this.ownRunner = given ? undefined : this.createRunner();
    this.runner = given ?? this.ownRunner;
    this.affinity = new Affinity(this.assistants.values(), settings.basePath, this.ownRunner);
    this.feeds = new Feeds(follow);
    this.threads = new ThreadStore(this.assistants);
    this.runs = new RunStore(this.runner, this.assistants, this.feeds);
    this.contexts = (given && contextKeepers.get(given)) ?? new ContextKeeper();
    if (given) contextKeepers.set(given, this.contexts);
    this.runner?.draining.onAbort(() => queueMicrotask(() => void this.drain()));
  }

  get isDraining(): boolean {
    return this.draining !== undefined || this.runner?.state === "draining";
  }

  getAssistant(id: string): Assistant {
    const assistant = this.assistants.get(id);
    if (!assistant) throw new NotFoundError("assistant", id);
    return assistant;
  }

  /** The runner, for a caller that has a graph with a checkpointer. */
  requireRunner(): GraphRunner {
    if (!this.runner) throw new TypeError("No graph has a checkpointer, so there is no runner.");
    return this.runner;
  }

  /** The mirror of a graph's checkpointer. */
  getMirror({ id, graph: { checkpointer } }: Assistant): Mirror {
    const mirror =
      this.mirrors.get(checkpointer) ?? new Mirror(this.requireRunner().registry.get(id).queue, this.settings.onError);
    this.mirrors.set(checkpointer, mirror);
    return mirror;
  }

  /** The watcher of a checkpointer. */
  getWatcher({ checkpointer }: { readonly checkpointer: Checkpointer }): ThreadWatcher {
    const watcher = this.watchers.get(checkpointer) ?? new ThreadWatcher(checkpointer, this.settings.onError);
    this.watchers.set(checkpointer, watcher);
    return watcher;
  }

  toStoredSeed(seed: ContextSeed): unknown {
    return this.observer?.toSeed ? this.observer.toSeed(seed) : seed;
  }

  /** Tells `onError` of a run's failure once, although both the attempt and the runner report it. */
  readonly report = (error: unknown): void => {
    if (hasFields(error) && this.reported.has(error)) return;
    if (hasFields(error)) this.reported.add(error);
    this.settings.onError(error);
  };

  /**
   * Is called for each request. Some hosts allow no timer before the first. A Cloudflare Worker ends all timers with their
   * request, so there each request does what is due, and is kept alive until the runs that it began have stopped.
   */
  wake(response: Promise<unknown>, host: RequestHost | undefined): void {
    const runner = this.ownRunner;
    if (!host?.waitUntil || !runner) return void this.serve();
    this.serve = noop;
    const tick = (): Promise<void> => runner.tick().catch(this.report);
    host.waitUntil(Promise.all([tick(), response.then(tick)]));
  }

  /** Calls back once the handler has been drained. Gives the way to stop that. */
  onDrained(listener: () => void): () => void {
    if (this.isDrained) queueMicrotask(listener);
    this.drainListeners.add(listener);
    return () => this.drainListeners.delete(listener);
  }

  /** Hands the stored runs on, waits for the others, and then lets go of the clients. */
  drain(): Promise<void> {
    const drain = async (): Promise<void> => {
      await this.runner?.shutdown();
      await this.feeds.waitForUnstored();
      this.isDrained = true;
      for (const listener of this.drainListeners) listener();
    };
    this.draining ??= drain();
    return this.draining;
  }

  private createRunner(): GraphRunner | undefined {
    const stored = [...this.assistants.values()].filter(({ graph }) => graph.checkpointer);
    if (stored.length === 0) return undefined;
    const runner = new GraphRunner({
      graphs: Object.fromEntries(stored.map(({ id, graph }) => [id, graph.graph as never])),
      context: Object.fromEntries(stored.flatMap(({ id, factory }) => (factory ? [[id, factory]] : []))),
      slots: SLOTS,
      onError: this.report,
    });
    this.serve = () => {
      this.serve = noop;
      runner.serve(true).catch(this.report);
    };
    try {
      unrefTimer(setTimeout(() => this.serve()));
    } catch {
      // Cloudflare Workers refuse that outside of a request.
    }
    return runner;
  }
}

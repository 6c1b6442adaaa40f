// Handlers that serve a graph under one key take each other's runs, as the servers of a fleet must. But they may also be
// meant for different users, with different contexts. So a handler leaves a run to one that suits it better:
//
//   one in this process that is set up as the run's own was, and this one is not    always
//   the one that accepted it, if that is in this process or holds its context       a few times
//   any other that is set up as that one was, and this one is not                   a few times, since a deploy changes that

import { Lru } from "../../core/lru.js";
import { share } from "../../core/shared.js";
import type { GraphRunner } from "../../runner/runner.js";
import type { Assistant } from "../assistant.js";

/** Longer than the time between two polls of an idle runner. */
export const YIELD_MS = 1_200;
const MAX_YIELDS = 3;
const REMEMBERED_RUNS = 100_000;

/** Which handler accepted a run. */
export interface RunSource {
  readonly handlerId: string;
  /** A digest of how that handler serves the run's graph. */
  readonly setup: string;
}

/** The handlers of this process that have a runner of their own. */
const peers = /* @__PURE__ */ share("handlers", () => new Set<Affinity>());

/** Decides which runs one handler leaves to others. */
export class Affinity {
  private id: string | undefined;
  private readonly setups = new Map<string, string>();
  private readonly yields = new Lru<number>(REMEMBERED_RUNS, Infinity);

  constructor(
    assistants: Iterable<Assistant>,
    basePath: string,
    private readonly ownRunner: GraphRunner | undefined,
  ) {
    for (const { id, graph, view, factory } of assistants)
      this.setups.set(id, digest(JSON.stringify([id, basePath, view.allow, graph.description, String(factory)])));
    if (!ownRunner) return;
    peers.add(this);
    ownRunner.draining.onAbort(() => peers.delete(this));
  }

  /** Made on first use, since Cloudflare Workers give no random values outside a request. */
  private get handlerId(): string {
    this.id ??= crypto.randomUUID();
    return this.id;
  }

  /** What is stored with a run that this handler accepts. */
  describe({ id }: Assistant): RunSource {
    return { handlerId: this.handlerId, setup: this.setups.get(id) ?? "" };
  }

  /** Whether to leave a run to another handler for now. Each time that it says so counts. */
  shouldYield(runId: string, assistantId: string, { handlerId, setup }: RunSource, lacksContext: boolean): boolean {
    if (handlerId === this.handlerId && !lacksContext) return false;
    // Handlers that are given one runner have one function for the context, and any of them may be asked.
    const others = this.ownRunner ? [...peers].filter((peer) => peer.ownRunner?.state === "running") : [];
    const isDifferent = this.ownRunner !== undefined && this.setups.get(assistantId) !== setup;
    if (isDifferent && others.some((peer) => peer.setups.get(assistantId) === setup)) return true;
    if (!isDifferent && !lacksContext && !others.some((peer) => peer.handlerId === handlerId)) return false;
    const count = (this.yields.get(runId) ?? 0) + 1;
    this.yields.set(runId, count, 0);
    return count <= MAX_YIELDS;
  }

  /** Starts the count anew, for the run's next wake. */
  reset(runId: string): void {
    this.yields.delete(runId);
  }
}

/** FNV-1a. It only has to tell a few texts apart, and is no defence against one who wants them confused. */
export function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}

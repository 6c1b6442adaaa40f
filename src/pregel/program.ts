import type { ChannelKind } from "../../types/api/channel.js";
import type { GraphDescription } from "../../types/api/description.js";
import type { Hooks } from "../../types/api/hooks.js";
import type { Migration } from "../../types/api/migration.js";
import type { Cache, CachePolicy, RetryPolicy, TimeoutPolicy } from "../../types/api/policies.js";
import type { Runtime } from "../../types/api/runtime.js";
import type { Store } from "../../types/api/store.js";
import type { BaseChannel } from "../channels/base.js";
import type { ManagedValue } from "../channels/managed.js";
import type { Fields } from "../core/freeze.js";
import type { Schema } from "../core/schema.js";
import type { Checkpointer } from "../durable/checkpointer.js";

/** A graph with all its names resolved, as the loop runs it. It never changes. */
export interface Program {
  readonly name: string | undefined;
  readonly keys: ReadonlyMap<string, Key>;
  /** The same keys, by their index. */
  readonly keyList: readonly Key[];
  /** The keys that are not steady. */
  readonly restless: readonly Key[];
  readonly managed: ReadonlyMap<string, ManagedValue<unknown>>;
  readonly inputs: ReadonlyMap<string, Entrance>;
  readonly nodes: ReadonlyMap<string, Node>;
  /** Stands for `START`: it has edges and routers, and never runs. */
  readonly start: Node;
  readonly joins: ReadonlyMap<string, Join>;
  readonly context: Schema | undefined;
  readonly events: Schema | undefined;
  /** A node, here or in a subgraph, that is declared to pause. */
  readonly pausesAt: string | undefined;
  readonly checkpointer: Checkpointer | undefined;
  /** What it stores as a subgraph. */
  readonly nesting: "inherit" | "thread" | "none";
  readonly leaseMs: number | undefined;
  readonly migrations: readonly Migration[];
  readonly store: Store | undefined;
  readonly cache: Cache | undefined;
  readonly hooks: readonly Hooks[];
  readonly identity: Identity;
  readonly description: GraphDescription;
  readonly facade: Facade | undefined;
}

/** What tells one graph from another, when a node that invoked several is replayed. */
export interface Identity {
  /** Unique to this compiled graph. */
  readonly instance: string;
  /** Whether it was compiled inside a node, so that each replay makes another instance. */
  readonly fleeting: boolean;
  /** A hash of its nodes' names and source. */
  readonly code: number;
}

/** How an entrypoint shows its state to callers, who deal in plain values. */
export interface Facade {
  input(value: unknown): Fields;
  update(value: unknown): Fields;
  output(values: Fields): unknown;
}

/** Where a write gets in: a key, with the channel and schema that were declared for that way in. */
export interface Entrance {
  readonly key: Key;
  readonly channel: BaseChannel;
  readonly schema: Schema | undefined;
}

/** One key of the state. It is its own entrance for nodes. */
export interface Key extends Entrance {
  readonly name: string;
  readonly index: number;
  readonly kind: ChannelKind;
  /** It takes one write per step. */
  readonly single: boolean;
  /** It changes only when it is written, so other steps can pass it by. */
  readonly steady: boolean;
  readonly output: boolean;
}

/** A node, a router or a handler, as the loop calls it. */
export type Action = (input: unknown, runtime: Runtime<unknown, unknown>) => unknown;

/** What is done about a node's or a task's failures, and to spare it a run. */
export interface Policy {
  readonly retry?: RetryPolicy | undefined;
  readonly timeout?: number | TimeoutPolicy | undefined;
  readonly cache?: CachePolicy<unknown> | undefined;
  readonly onError?: ((error: unknown, input: unknown, runtime: Runtime<unknown, unknown>) => unknown) | undefined;
}

/** One node, with all that leads away from it. */
export interface Node {
  readonly name: string;
  /** How messages name it. */
  readonly who: string;
  /** Its place among the nodes, by name. */
  readonly rank: number;
  readonly action: Action;
  readonly subgraph: Program | undefined;
  readonly edges: Node[];
  readonly joins: Join[];
  readonly routers: Router[];
  /** Where its Commands may go, if that is declared. */
  readonly ends: ReadonlySet<string> | undefined;
  /** The same for a `Command.PARENT` from a graph that runs within this node. */
  readonly parentEnds: ReadonlySet<string> | undefined;
  /** Present if only a `Send` can start it. */
  readonly input: Schema | undefined;
  readonly needs: readonly string[];
  readonly ask: Schema | undefined;
  readonly answer: Schema | undefined;
  readonly defer: boolean;
  readonly pauseBefore: boolean;
  readonly pauseAfter: boolean;
  readonly policy: Policy | undefined;
  readonly taskQueue: string | undefined;
}

/** One conditional edge. */
export interface Router {
  readonly action: Action;
  /** From its results to node names, if it has that kind of path map. */
  readonly map: ReadonlyMap<string, string> | undefined;
  /** Where it may go, if that is declared. */
  readonly targets: ReadonlySet<string> | undefined;
}

/** An edge that waits for several nodes. */
export interface Join {
  readonly id: string;
  readonly from: readonly string[];
  readonly to: string;
  readonly required: boolean;
}

/** Names a join in a stored thread, whatever order its sources were listed in. */
export function joinId(from: readonly string[], to: string): string {
  return JSON.stringify([from.toSorted(), to]);
}

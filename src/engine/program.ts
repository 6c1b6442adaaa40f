import type { AnyCheckpointer } from "../../types/api/compile-options.js";
import type { GraphDescription } from "../../types/api/description.js";
import type { Hooks } from "../../types/api/hooks.js";
import type { Migration } from "../../types/api/migration.js";
import type { Cache, CachePolicy, RetryPolicy, TimeoutPolicy } from "../../types/api/policies.js";
import type { Runtime } from "../../types/api/runtime.js";
import type { Store } from "../../types/api/store.js";
import type { Key, StateShape } from "../channels/keys.js";
import type { Fields } from "../core/freeze.js";
import type { Schema } from "../core/schema.js";

/** A graph with all its names resolved, as the loop runs it. It never changes. */
export interface Program extends StateShape {
  readonly name: string | undefined;
  /** Keeps a host's runs from other runners of the graph. It is the `name`, an `@`, and a text of the host's. */
  readonly queueName?: string;
  readonly nodes: ReadonlyMap<string, Node>;
  /** Stands for `START`: it has edges and routers, and never runs. */
  readonly start: Node;
  readonly joins: ReadonlyMap<string, Barrier>;
  /** The keys of a declared `output`, which must have a value at the end if they are required. */
  readonly declaredOutputs: readonly Key[];
  readonly context: Schema | undefined;
  readonly events: Schema | undefined;
  /** The schemas of its mail, and of that of its subgraphs. */
  readonly inbox: ReadonlyMap<string, Schema>;
  /** A node, here or in a subgraph, that is declared to pause. */
  readonly pausesAt: string | undefined;
  readonly checkpointer: AnyCheckpointer | undefined;
  /** What it stores as a subgraph. */
  readonly nesting: "inherit" | "thread" | "none";
  readonly leaseMs: number | undefined;
  readonly migrations: readonly Migration[];
  readonly store: Store | undefined;
  readonly cache: Cache | undefined;
  readonly hooks: readonly Hooks[];
  readonly description: GraphDescription;
  readonly io: ValueMapper;
  /** Whether it was compiled inside a node, so that each replay makes another. */
  readonly isCompiledInNode: boolean;
}

/** Maps between what callers pass and get, and the keys of the state. An entrypoint's callers deal in plain values. */
export interface ValueMapper {
  /** Whether callers see the keys of the state, and so can see them before the run is done. */
  readonly showsKeys: boolean;
  toInput(value: unknown): unknown;
  toUpdate(value: unknown): unknown;
  toOutput(values: Fields): unknown;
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
  readonly joins: Barrier[];
  readonly routers: Router[];
  /** Where its Commands may go, if that is declared. */
  readonly ends: ReadonlySet<string> | undefined;
  /** The same for the `Command.PARENT` of a graph within it. */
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
export interface Barrier {
  readonly id: string;
  readonly from: readonly string[];
  readonly to: string;
  readonly required: boolean;
}

/** Names a join, whatever order its sources were listed in. */
export function formatJoinId(from: readonly string[], to: string): string {
  return JSON.stringify([from.toSorted(), to]);
}

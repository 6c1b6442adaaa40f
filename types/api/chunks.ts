import type { Simplify } from "type-fest";
import type { Asks, DefaultHandlerOwner, FactsOfKind, NodeName, Subgraph, Writes } from "../facts/facts.js";
import type { GraphTypes } from "../facts/subgraph.js";
import type { UnreadMail } from "../facts/waits.js";
import type { AlwaysWritten, MaybeWritten } from "../facts/written.js";
import type { OrElse } from "../util/unions.js";
import type { Interrupt, Paused, Snapshot } from "./results.js";
import type { AnySpec } from "./spec.js";
import type { Mail } from "./waits.js";

/** One item of a stream. Test `type` first. */
export interface Chunk<Type, Data> {
  readonly type: Type;
  readonly data: Data;
  /** The subgraph nodes that it came through, outermost first. Empty for the graph that is streamed. */
  readonly path: readonly string[];
}

/** A chunk that comes from one node. */
export interface NodeChunk<Type, Node, Data> extends Chunk<Type, Data> {
  readonly node: Node;
}

/** One piece of a model's answer, as the `messages` stream mode gives it. `stepgraph/ai` sends the AI SDK's stream parts. */
export interface MessageEvent {
  readonly type: string;
  readonly [field: string]: unknown;
}

/** The last chunk of a run that pauses, whatever the modes. */
export type PausedChunk<Node = string, Question = Interrupt> = Chunk<
  "paused",
  Pick<Paused<unknown, Node, Question>, "next" | "interrupts" | "waits" | "wakeAt" | "unusedAnswers">
>;

/** A task starts or ends, as the `tasks` mode tells it. */
export interface TaskEvent {
  /** The task's `taskId`. */
  readonly id: string;
  /** Its node, or the name of its `task()`. */
  readonly node: string;
  readonly kind: "node" | "subgraph" | "task";
  readonly step: number;
  readonly status: "started" | "done" | "paused" | "failed";
  /** When it is done: what the `updates` mode gives for it. */
  readonly updates?: readonly unknown[];
  /** When it has paused: its open questions. */
  readonly interrupts?: readonly Interrupt[];
  /** When it has failed: why. */
  readonly error?: unknown;
}

/** A graph's open questions, by node. With no `ask` anywhere, they are of any node and type. */
export type InterruptOf<Facts> = OrElse<DeclaredInterrupts<FactsOfKind<Facts, "asks">>, Interrupt>;

type DeclaredInterrupts<One> =
  One extends Asks<infer Node, infer Question, infer Answer>
    ? [Answer] extends [never]
      ? never
      : Interrupt<Node, Question>
    : never;

/**
 * The chunks of these modes. With `Deep`, also those of subgraphs.
 *
 * @example
 * type Update = ChunkOf<"updates", Spec<{ n: LastValue<number> }>, "a", Writes<"a", { n: 1 }>, false>;
 * // NodeChunk<"updates", "a", { n: number }>
 */
export type ChunkOf<Mode, S extends AnySpec, Nodes, Facts, Deep> =
  | (Mode extends "values"
      ? Chunk<Mode, S["output"]>
      : Mode extends "updates"
        ? unknown extends Facts
          ? NodeChunk<Mode, string, Partial<S["parsed"]>>
          : UpdateChunk<Facts, S["parsed"], Nodes>
        : Mode extends "custom"
          ? NodeChunk<Mode, Nodes, S["events"]>
          : Mode extends "checkpoints"
            ? Chunk<Mode, Snapshot<S["stored"], Nodes, InterruptOf<Facts>, UnreadMail<S, Facts>>>
            : Mode extends "tasks"
              ? Chunk<Mode, TaskEvent>
              : Mode extends "interrupts"
                ? Chunk<Mode, InterruptOf<Facts>>
                : NodeChunk<Mode, string, MessageEvent>)
  | (true extends Deep
      ? Facts extends Subgraph<infer G extends GraphTypes>
        ? ChunkOf<Mode, G["spec"], G["nodes"], G["facts"], true>
        : never
      : never);

type UpdateChunk<Facts, Parsed, Nodes> =
  Facts extends Writes<infer Name, infer Update>
    ? NodeChunk<
        "updates",
        NodeName<Name> extends DefaultHandlerOwner ? Nodes : DeclaredName<NodeName<Name>, Nodes>,
        UpdateData<Parsed, AlwaysWritten<Update>, MaybeWritten<Update>>
      >
    : never;

/** The enum member that has this text, if the node was named by one. */
type DeclaredName<Name, Nodes> = Name extends Nodes ? Name : OrElse<Extract<Nodes, Name>, Name>;

type UpdateData<Parsed, Always, Maybe> = Simplify<
  { readonly [Key in Always & keyof Parsed]: Exclude<Parsed[Key], undefined> } & {
    readonly [Key in Exclude<Maybe & keyof Parsed, Always>]?: Parsed[Key];
  }
>;

/** An entrypoint's chunks of these modes. */
export type EntrypointChunk<Mode, Value, Events, Ask, Unread = Mail> = Mode extends "values"
  ? Chunk<Mode, Value>
  : Mode extends "tasks"
    ? Chunk<Mode, TaskEvent>
    : Mode extends "checkpoints"
      ? Chunk<Mode, Snapshot<Value | undefined, string, Interrupt<string, Ask>, Unread>>
      : Mode extends "interrupts"
        ? Chunk<Mode, Interrupt<string, Ask>>
        : NodeChunk<Mode, string, Mode extends "custom" ? Events : Mode extends "messages" ? MessageEvent : unknown>;

/** Before a run is done, any key of its output may be empty. */
export type Unfinished<Output> = { readonly [Key in keyof Output]?: Output[Key] | undefined };

/** The chunks of a `Graph`, of every mode. */
export type GraphChunk<Output> =
  | Chunk<"values", Unfinished<Output>>
  | NodeChunk<"updates" | "custom", string, unknown>
  | NodeChunk<"messages", string, MessageEvent>
  | Chunk<"checkpoints", Snapshot>
  | Chunk<"tasks", TaskEvent>
  | Chunk<"interrupts", Interrupt>
  | PausedChunk;

import type { ReadonlyCollection } from "../api/channel.js";
import type { SendOf, TargetNames } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { Mismatch } from "../checks/problem.js";
import type { TakesPayload } from "../checks/wording.js";
import type { End, LiteralName, NameText, SourceLabel } from "../util/names.js";
import type { AnyPayloadNode, FanOut, ForwardReference, PayloadNode, Route, UnknownRoute } from "./facts.js";

/** What may be sent as a payload of type `T`. A list that was read from the state can be put into one. */
export type PayloadInput<T> = T extends readonly unknown[] | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
  ? ReadonlyCollection<T>
  : T extends object
    ? { readonly [Key in keyof T]: ReadonlyCollection<T[Key]> }
    : T;

/**
 * What is wrong with going to these names and Sends, as far as their nodes have been added.
 *
 * @example
 * type Problem = TargetProblem<"a", "b", AnySpec, "a" | "b", Takes<"b", { url: string }>>;
 * // "Node 'a' goes to 'b' by name, but that node takes a Send payload"
 */
export type TargetProblem<
  From,
  To,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyPayloadNode,
> = MaxEagerPayloads extends Payloads["rank"] ? never : DeliveryProblem<From, To, S, Nodes, Payloads>;

/** The nodes whose targets are judged at the call. Any other is left for `compile`. */
export type EagerNodes<Nodes, Payloads extends AnyPayloadNode> = MaxEagerPayloads extends Payloads["rank"]
  ? never
  : Nodes;

/** tsc walks all the payloads again whenever one is added, so beyond this many, targets are judged once, at the end. */
type MaxEagerPayloads = 24;

/** The ranks of one more node that takes a payload: from 1 up to their count, or to {@link MaxEagerPayloads}. */
export type NextRank<Ranks extends number> = Successor[0 | Ranks] extends infer Next ? Extract<Next, number> : never;

type Successor = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 24];

/** The same as {@link TargetProblem}, however many payloads there are. */
export type DeliveryProblem<From, To, S extends AnySpec, Nodes, Payloads extends AnyPayloadNode> =
  To extends SendOf<infer Name, infer Given>
    ? SendProblem<From, LiteralName<NameText<Name>>, Given, S, Nodes, Payloads>
    : To extends Payloads["node"]
      ? TakesPayload<`${SourceLabel<From>} goes to`, NameText<To>>
      : never;

type SendProblem<
  From,
  To,
  Given,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyPayloadNode,
> = To extends Payloads["node"]
  ? PayloadNode<To, Given, 1> extends Payloads
    ? never
    : WrongPayload<From, To, Given, Extract<Payloads, { node: To }>["payload"]>
  : To extends End
    ? `${SourceLabel<From>} sends to END, which is not a node`
    : To extends (string extends Nodes ? never : Nodes)
      ? [Given] extends [StateAsPayload<S>]
        ? never
        : WrongPayload<From, To, Given, StateAsPayload<S>>
      : never;

/** A node with no `input` reads its payload as the state. */
type StateAsPayload<S extends AnySpec> = Omit<S["read"], (S["empty"] | S["managed"]) & string> & Partial<S["read"]>;

type WrongPayload<From, To, Given, Expected> = Mismatch<
  `${SourceLabel<From>} sends the wrong payload to '${To & string}'`,
  Expected,
  Given
>;

/** The facts of going to these names in this way. */
export type RouteFacts<Kind, From, Names> = [Names] extends [never]
  ? never
  : string extends Names | From
    ? UnknownRoute<Kind, From>
    : Route<Kind, From, Names>;

/** The facts that are judged at the end: targets whose node is yet to come, and nodes that get several Sends. */
export type CompileTimeFacts<From, To, Many, Nodes> =
  | (To extends unknown ? (TargetNames<To> extends Nodes | End ? never : ForwardReference<From, To>) : never)
  | (Many extends string ? FanOut<From, Many> : never);

/** The names among these targets. */
export type NamedTargets<To> = To extends SendOf ? never : NameText<To>;

/** The nodes that the Sends among these targets start. */
export type SendTargets<To> = To extends SendOf ? NameText<To["node"]> : never;

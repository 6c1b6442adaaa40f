import type { Shallow } from "../api/channel.js";
import type { NamesOf, SendOf } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { Mismatch } from "../checks/problem.js";
import type { TakesPayload } from "../checks/wording.js";
import type { End, Exact, Text, Who } from "../util/names.js";
import type { AnyTakes, Fan, Opaque, Pending, Route, Takes } from "./facts.js";

/** What may be sent as a payload of type `T`. A list that was read from the state can be put into one. */
export type Payload<T> = T extends readonly unknown[] | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
  ? Shallow<T>
  : T extends object
    ? { readonly [Key in keyof T]: Shallow<T[Key]> }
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
  Payloads extends AnyTakes,
> = Crowd extends Payloads["rank"] ? never : ArrivalProblem<From, To, S, Nodes, Payloads>;

/** The nodes whose targets are judged at the call. Any other is left for `compile`. */
export type Judged<Nodes, Payloads extends AnyTakes> = Crowd extends Payloads["rank"] ? never : Nodes;

/** tsc walks all the payloads again whenever one is added, so beyond this many, targets are judged once, at the end. */
type Crowd = 24;

/** The ranks of one more node that takes a payload: from 1 up to their count, or to {@link Crowd}. */
export type NextRank<Ranks extends number> = Successor[0 | Ranks] extends infer Next ? Extract<Next, number> : never;

type Successor = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 24];

/** The same as {@link TargetProblem}, however many payloads there are. */
export type ArrivalProblem<From, To, S extends AnySpec, Nodes, Payloads extends AnyTakes> =
  To extends SendOf<infer Name, infer Given>
    ? SendProblem<From, Exact<Text<Name>>, Given, S, Nodes, Payloads>
    : To extends Payloads["node"]
      ? TakesPayload<`${Who<From>} goes to`, Text<To>>
      : never;

type SendProblem<From, To, Given, S extends AnySpec, Nodes, Payloads extends AnyTakes> = To extends Payloads["node"]
  ? Takes<To, Given, 1> extends Payloads
    ? never
    : WrongPayload<From, To, Given, Extract<Payloads, { node: To }>["payload"]>
  : To extends End
    ? `${Who<From>} sends to END, which is not a node`
    : To extends (string extends Nodes ? never : Nodes)
      ? [Given] extends [StateAsPayload<S>]
        ? never
        : WrongPayload<From, To, Given, StateAsPayload<S>>
      : never;

/** A node with no `input` reads its payload as the state. */
type StateAsPayload<S extends AnySpec> = Omit<S["read"], (S["empty"] | S["managed"]) & string> & Partial<S["read"]>;

type WrongPayload<From, To, Given, Expected> = Mismatch<
  `${Who<From>} sends the wrong payload to '${To & string}'`,
  Expected,
  Given
>;

/** The facts of going to these names in this way. */
export type RouteFacts<Kind, From, Names> = [Names] extends [never]
  ? never
  : string extends Names | From
    ? Opaque<Kind, From>
    : Route<Kind, From, Names>;

/** The facts that are judged at the end: targets whose node is yet to come, and nodes that get several Sends. */
export type LaterFacts<From, To, Many, Nodes> =
  | (To extends unknown ? (NamesOf<To> extends Nodes | End ? never : Pending<From, To>) : never)
  | (Many extends string ? Fan<From, Many> : never);

/** The names among these targets. */
export type Named<To> = To extends SendOf ? never : Text<To>;

/** The nodes that the Sends among these targets start. */
export type Sent<To> = To extends SendOf ? Text<To["node"]> : never;

import type { WriteType } from "../api/channel.js";
import type { SendOf, TargetNames } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { DeepMismatch } from "../checks/mismatch.js";
import type { TakesPayload } from "../checks/wording.js";
import type { End, LiteralName, NameText, SourceLabel } from "../util/names.js";
import type { AnyBuilder } from "./builder-types.js";
import type {
  AnyPayloadNode,
  FanOut,
  ForwardReference,
  OmitsKey,
  PayloadNode,
  Route,
  UnknownRoute,
  WritesOnRoute,
} from "./facts.js";
import type { LikelyWritten } from "./written.js";

// A Command or a router may name a node that is added later. A target whose node is known is checked at the call, where
// the error is easiest to find. Any other becomes a ForwardReference, which `compile` checks.

/** What may be sent as a payload of type `T`. A read-only list can be put into one. */
export type PayloadInput<T> = T extends readonly unknown[] | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
  ? WriteType<T>
  : T extends object
    ? { readonly [Key in keyof T]: WriteType<T[Key]> }
    : T;

/**
 * What is wrong with going to these names and Sends, as far as their nodes have been added.
 *
 * @example
 * type Problem = TargetProblem<"a", "b", AnySpec, GraphBuilder<AnySpec, "a" | "b", PayloadNode<"b", { url: string }>>>;
 * // "Node 'a' goes to 'b' by name, but that node takes a Send payload"
 */
export type TargetProblem<
  From,
  To,
  S extends AnySpec,
  B extends AnyBuilder,
> = MaxEagerPayloads extends B["~payloads"]["rank"] ? never : DeliveryProblem<From, To, S, B["~nodes"], B["~payloads"]>;

/** The nodes whose targets are checked at the call. */
type EagerNodes<B extends AnyBuilder> = MaxEagerPayloads extends B["~payloads"]["rank"] ? never : B["~nodes"];

/** The payloads that the editor completes. */
export type EagerPayloads<Payloads extends AnyPayloadNode> = MaxEagerPayloads extends Payloads["rank"]
  ? never
  : Payloads;

/** tsc walks all the payloads again whenever one is added, so beyond this many, targets are checked once, at the end. */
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
type StateAsPayload<S extends AnySpec> = PayloadInput<
  Omit<S["read"], (S["empty"] | S["managed"]) & string> & Partial<S["read"]>
>;

type WrongPayload<From, To, Given, Expected> = DeepMismatch<
  `${SourceLabel<From>} sends the wrong payload to '${To & string}'`,
  "",
  Expected,
  Given
>;

/** The facts of going to these names in this way. */
export type RouteFacts<Kind, From, Names> = [Names] extends [never]
  ? never
  : string extends Names | From
    ? UnknownRoute<Kind, From>
    : Route<Kind, From, Names>;

/** The facts that `compile` checks: targets whose node is yet to come, what Sends carry, and nodes that get several. */
export type CompileTimeFacts<From, To, Many, S extends AnySpec, B extends AnyBuilder> =
  | (To extends unknown
      ? NameText<TargetNames<To>> extends EagerNodes<B> | End
        ? never
        : ForwardReference<From, To>
      : never)
  | (To extends SendOf<infer Name, infer Payload> ? PayloadKeyFacts<From, NameText<Name>, Payload, S, B> : never)
  | FanOutFact<From, NameText<Many>>;

type FanOutFact<From, To> = To extends string ? FanOut<From, To> : never;

/** A node that reads its payload as the state finds there the keys that it needs, or does not, whatever was written before. */
type PayloadKeyFacts<From, To, Payload, S extends AnySpec, B extends AnyBuilder> = unknown extends Payload
  ? never
  : To extends B["~payloads"]["node"]
    ? never
    : PayloadKeyFact<From, To, S["empty"], keyof Payload, LikelyWritten<Payload, S["empty"], unknown>>;

type PayloadKeyFact<From, To, Key, Listed, Present> = Key extends Present
  ? WritesOnRoute<From, To, Key>
  : Key extends Listed
    ? never
    : OmitsKey<From, To, Key>;

/** The names among these targets. */
export type NamedTargets<To> = To extends SendOf ? never : NameText<To>;

/** The nodes that the Sends among these targets start. */
export type SendTargets<To> = To extends SendOf ? NameText<To["node"]> : never;

import type { Shallow } from "./channel.js";
import type { NamesOf, SendOf } from "./command.js";
import type { AnyTakes, Fan, Opaque, Pending, Route, Takes } from "./facts.js";
import type { End, Exact, Text, Who } from "./names.js";
import type { Mismatch } from "./problem.js";
import type { AnySpec } from "./spec.js";
import type { TakesPayload } from "./wording.js";

/** A Send's payload is read like the state, so that a state's list can be put into one. */
export type Payload<T> =
  T extends Record<string, unknown> ? { readonly [Key in keyof T]: Shallow<T[Key]> } : Shallow<T>;

/**
 * What is wrong with going to these names and Sends, as far as their nodes have been added. Testing a fact against the
 * union of payloads costs the same however many there are.
 *
 * @example
 * type Problem = TargetProblem<"a", "b", AnySpec, "a" | "b", Takes<"b", { url: string }>>;
 * // "Node 'a' goes to 'b' by name, but that node takes a Send payload"
 */
export type TargetProblem<From, To, S extends AnySpec, Nodes, Payloads extends AnyTakes> =
  To extends SendOf<infer Name, infer Given>
    ? SendProblem<From, Exact<Text<Name>>, Given, S, Nodes, Payloads>
    : Takes<To, never> extends Payloads
      ? TakesPayload<`${Who<From>} goes to`, Text<To>>
      : never;

type SendProblem<From, To, Given, S extends AnySpec, Nodes, Payloads extends AnyTakes> = To extends End
  ? `${Who<From>} sends to END, which is not a node`
  : To extends (string extends Nodes ? never : Nodes) & string
    ? Takes<To, Given> extends Payloads
      ? never
      : PayloadProblem<
          From,
          To,
          Given,
          Takes<To, never> extends Payloads ? Extract<Payloads, { node: To }>["payload"] : StateAsPayload<S>
        >
    : never;

/** A node with no `input` reads its payload as the state. */
type StateAsPayload<S extends AnySpec> = Omit<S["read"], (S["empty"] | S["managed"]) & string> & Partial<S["read"]>;

type PayloadProblem<From, To extends string, Given, Expected> = [Given] extends [Expected]
  ? never
  : Mismatch<`${Who<From>} sends the wrong payload to '${To}'`, Expected, Given>;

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

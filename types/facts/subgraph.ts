import type { Simplify } from "type-fest";
import type { Channel } from "../api/channel.js";
import type { CommandTypes } from "../api/command.js";
import type { AnySpec, Spec } from "../api/spec.js";
import type { Adjacency, Links, Reachable } from "../checks/reach.js";
import type { Start } from "../util/names.js";
import type { KeysOf } from "../util/unions.js";
import type { FactsOfKind, ParentCommand, Subgraph, UnknownRoute, Writes } from "./facts.js";
import type { SubgraphWaits } from "./waits.js";
import type { AlwaysWritten, MaybeWritten, UpdateIn } from "./written.js";

/**
 * All that the compiler knows of a compiled graph.
 *
 * @example
 * type Sub = GraphTypes<Spec<{ topic: LastValue<string> }>, "a", Edge<typeof START, "a">>;
 */
export interface GraphTypes<S extends AnySpec = AnySpec, Nodes = string, Facts = unknown> {
  spec: S;
  nodes: Nodes;
  facts: Facts;
}

/** What is known of a compiled graph, or of one that is only named as a `Graph`. `never` for anything else. */
export type TypesOfGraph<Value> = Value extends { readonly "~graph": infer Types extends GraphTypes }
  ? Types
  : "~signature" extends keyof Value
    ? Value["~signature"] extends ((input: infer Input, context: infer Context) => infer Output) | undefined
      ? GraphTypes<Spec<OutputChannels<Output>, InputChannels<Input>, OutputChannels<Output>, Context>>
      : never
    : never;

type InputChannels<Input> = {
  [Key in keyof Input]-?: Channel<Input[Key], Input[Key], undefined extends Input[Key] ? "optional" : "required">;
};
type OutputChannels<Output> = { [Key in keyof Output]-?: Channel<Output[Key], Output[Key], "custom"> };

/** The Commands that a graph's nodes return for its parent. */
export type ParentCommands<Facts> = Facts extends ParentCommand<infer Command extends CommandTypes> ? Command : never;

/** The keys that any node of a graph may write. */
export type WrittenBy<Facts> = unknown extends Facts
  ? string
  : Facts extends Writes<unknown, infer Update>
    ? MaybeWritten<Update>
    : never;

/** The keys that a graph may hand back to a parent with this state. */
export type SubgraphOutputKeys<G extends GraphTypes, S extends AnySpec> = keyof G["spec"]["output"] &
  S["writable"] &
  WrittenBy<G["facts"]>;

/** The keys that a graph always writes: those of the nodes that plain edges lead to, unless a Command can end it early. */
export type AlwaysWrittenKeys<Facts, Edges = FactsOfKind<Facts, "edge">> = unknown extends Facts
  ? never
  : [ParentCommands<Facts>] extends [never]
    ? AlwaysWrittenByNodes<Facts, Reachable<Adjacency<Links<Edges>, Start | Links<Edges>["to"]>, Start>>
    : never;
type AlwaysWrittenByNodes<Facts, Nodes> = Facts extends Writes<Nodes, infer Update> ? AlwaysWritten<Update> : never;

/** What a graph writes as a node. Only the keys matter here, and `unknown` makes one likely, but not certain. */
export type SubgraphUpdate<G extends GraphTypes, S extends AnySpec> = UpdateOfKeys<
  SubgraphOutputKeys<G, S> | KeysOf<UpdateIn<ParentCommands<G["facts"]>, S["update"]>>,
  SubgraphOutputKeys<G, S> & AlwaysWrittenKeys<G["facts"]>
>;

type UpdateOfKeys<Maybe, Always> = Simplify<{ [Key in Maybe & string]: unknown } & { [Key in Always & string]: true }>;

/** What else is learnt from a graph as a node. A dynamic graph may hand over to any node. */
export type SubgraphFacts<Name, G, Ends> = G extends GraphTypes
  ?
      | (unknown extends G["facts"] ? ([Ends] extends [never] ? UnknownRoute<"goto", Name> : never) : never)
      | FactsOfKind<G["facts"], "asks">
      | SubgraphWaits<Name, G["spec"], G["facts"]>
      | Subgraph<G>
  : never;

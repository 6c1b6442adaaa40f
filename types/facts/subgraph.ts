import type { IsAny, Simplify } from "type-fest";
import type { AnyBuilder } from "../api/builder.js";
import type { OverwriteOf, Writable } from "../api/channel.js";
import type { CommandTypes } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { DeepMismatch } from "../checks/mismatch.js";
import type { Adjacency, Links, Reachable } from "../checks/reach.js";
import type { StateUpdateProblem } from "../checks/update.js";
import type { Start } from "../util/names.js";
import type { Get, KeysOf } from "../util/unions.js";
import type { FactsOfKind, Subgraph, UnknownRoute, Upward, Writes } from "./facts.js";
import type { CommandProblem, UpdateIn } from "./returned.js";
import type { AlwaysWritten, MaybeWritten } from "./written.js";

/** All that the compiler knows of a compiled graph. */
export interface GraphTypes<S extends AnySpec = AnySpec, Nodes = string, Facts = unknown> {
  spec: S;
  nodes: Nodes;
  facts: Facts;
}

/**
 * What is wrong with a graph as a node that is given these values. It starts from values, not from updates, so its
 * input keys are compared by what a node reads.
 *
 * @example
 * type Sub = GraphTypes<Spec<{ topic: LastValue<string> }>, "a", never>;
 * type Problem = SubgraphProblem<"sub", Sub, {}, never, Spec<{}>, EmptyBuilder>;
 * // "Subgraph 'sub' requires 'topic', which the parent lacks"
 */
export type SubgraphProblem<
  Name extends string,
  G extends GraphTypes,
  Given,
  Ends,
  S extends AnySpec,
  B extends AnyBuilder,
> =
  | SubgraphInputProblem<`Subgraph '${Name}'`, keyof G["spec"]["input"], G["spec"], Given>
  | SubgraphOutputProblem<`Subgraph '${Name}'`, SubgraphOutputKeys<G, S>, G["spec"], S>
  | ContextProblem<`Subgraph '${Name}'`, G["spec"], S>
  | StateUpdateProblem<
      `Subgraph '${Name}', through Command.PARENT, writes`,
      UpdateIn<ParentCommands<G["facts"]>, {}>,
      S
    >
  | CommandProblem<Name, ParentCommands<G["facts"]>, Ends, S, B>;

type SubgraphInputProblem<Subject extends string, Key, Sub extends AnySpec, Given> = Key extends keyof Given & string
  ? [Given[Key]] extends [Writable<Get<Sub["read"], Key>> | undefined]
    ? [Key, undefined, IsAny<Given[Key]>] extends [Sub["required"], Given[Key], false]
      ? `${Subject} requires '${Key}', which may be empty here. List it under needs`
      : never
    : DeepMismatch<`${Subject} has another type for '${Key}'`, Key, Get<Sub["read"], Key>, Given[Key]>
  : Key extends Sub["required"] & string
    ? `${Subject} requires '${Key}', which the parent lacks`
    : never;

/** What it hands back has been parsed, or else goes through the parent's schema. */
type SubgraphOutputProblem<Subject extends string, Key, Sub extends AnySpec, S extends AnySpec> = Key extends string
  ? Key extends Sub["single"] & S["reducers"]
    ? `${Subject} keeps '${Key}' as a last value, but the parent has a reducer for it. Use the same channel in both`
    : [PlainValue<Sub, Key>] extends [Get<S["parsed"], Key> | Get<S["update"], Key>]
      ? never
      : DeepMismatch<`${Subject} has another type for '${Key}'`, Key, PlainValue<S, Key>, PlainValue<Sub, Key>>
  : never;

type PlainValue<S extends AnySpec, Key> = Exclude<Get<S["parsed"], Key>, OverwriteOf<unknown> | undefined>;

/** A subgraph parses its parent's context with its own schema. */
export type ContextProblem<
  Subject extends string,
  Sub extends AnySpec,
  S extends AnySpec,
> = undefined extends Sub["contextIn"]
  ? never
  : [S["context"]] extends [Sub["contextIn"]]
    ? never
    : DeepMismatch<`${Subject} needs a context that the parent lacks`, "context", Sub["contextIn"], S["context"]>;

/** The Commands that a graph's nodes return for its parent. */
export type ParentCommands<Facts> = Facts extends Upward<infer Command extends CommandTypes> ? Command : never;

/** The keys that any node of a graph may write. */
export type WrittenBy<Facts> = unknown extends Facts
  ? string
  : Facts extends Writes<unknown, infer Update>
    ? MaybeWritten<Update>
    : never;

type SubgraphOutputKeys<G extends GraphTypes, S extends AnySpec> = keyof G["spec"]["output"] &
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
      | Subgraph<G>
  : never;

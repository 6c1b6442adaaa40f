import type { IsAny } from "type-fest";
import type { OverwriteOf } from "../api/channel.js";
import type { CommandTypes } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { Mismatch } from "../checks/problem.js";
import type { Adjacency, Links, Reachable } from "../checks/reach.js";
import type { AlwaysWritten, MaybeWritten, UpdateProblem } from "../checks/update.js";
import type { Start } from "../util/names.js";
import type { Get, KeysOf } from "../util/unions.js";
import type { AnyPayloadNode, FactsOfKind, Subgraph, UnknownRoute, Upward, Writes } from "./facts.js";
import type { CommandProblem, GotoFacts, UpdateIn } from "./returned.js";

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
 * type Problem = SubgraphProblem<"sub", Sub, {}, never, Spec<{}>, never, never>;
 * // "Subgraph 'sub' requires 'topic', which the parent lacks"
 */
export type SubgraphProblem<
  Name extends string,
  G extends GraphTypes,
  Given,
  Ends,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyPayloadNode,
> =
  | SubgraphInputProblem<`Subgraph '${Name}'`, keyof G["spec"]["input"], G["spec"], Given>
  | SubgraphOutputProblem<`Subgraph '${Name}'`, SubgraphOutputKeys<G, S>, G["spec"], S>
  | ContextProblem<`Subgraph '${Name}'`, G["spec"], S>
  | UpdateProblem<
      `Subgraph '${Name}', through Command.PARENT, writes`,
      UpdateIn<ParentCommands<G["facts"]>, S>,
      S["update"],
      S["managed"]
    >
  | CommandProblem<Name, ParentCommands<G["facts"]>, Ends, S, Nodes, Payloads>;

type SubgraphInputProblem<Who extends string, Key, Sub extends AnySpec, Given> = Key extends keyof Given & string
  ? [Given[Key]] extends [Get<Sub["read"], Key> | undefined]
    ? [Key, undefined, IsAny<Given[Key]>] extends [Sub["required"], Given[Key], false]
      ? `${Who} requires '${Key}', which may be empty here. List it under needs`
      : never
    : Mismatch<`${Who} has another type for '${Key}'`, Given[Key], Get<Sub["read"], Key>>
  : Key extends Sub["required"] & string
    ? `${Who} requires '${Key}', which the parent lacks`
    : never;

/** What it hands back has been parsed, or else goes through the parent's schema. */
type SubgraphOutputProblem<Who extends string, Key, Sub extends AnySpec, S extends AnySpec> = Key extends string
  ? [Exclude<Get<Sub["parsed"], Key>, OverwriteOf<unknown> | undefined>] extends [
      Get<S["parsed"], Key> | Get<S["update"], Key>,
    ]
    ? never
    : Mismatch<
        `${Who} has another type for '${Key}'`,
        Exclude<Get<S["parsed"], Key>, OverwriteOf<unknown> | undefined>,
        Exclude<Get<Sub["parsed"], Key>, OverwriteOf<unknown> | undefined>
      >
  : never;

type ContextProblem<Who extends string, Sub extends AnySpec, S extends AnySpec> = undefined extends Sub["contextIn"]
  ? never
  : [S["context"]] extends [Sub["context"]]
    ? never
    : Mismatch<`${Who} needs a context that the parent lacks`, Sub["context"], S["context"]>;

type ParentCommands<Facts> = Facts extends Upward<infer Command extends CommandTypes> ? Command : never;

/** The keys that any node of a graph may write. */
export type WrittenBy<Facts> = unknown extends Facts
  ? string
  : Facts extends Writes<unknown, infer Update>
    ? MaybeWritten<Update>
    : never;

type SubgraphOutputKeys<G extends GraphTypes, S extends AnySpec> = keyof G["spec"]["output"] &
  S["writable"] &
  WrittenBy<G["facts"]>;

/** The keys that it always writes: those of the nodes that plain edges lead to, unless a Command can end it early. */
type AlwaysWrittenKeys<Facts> = unknown extends Facts
  ? never
  : [ParentCommands<Facts>] extends [never]
    ? AlwaysWrittenByNodes<
        Facts,
        Reachable<Adjacency<Links<FactsOfKind<Facts, "edge">>, Start | Links<FactsOfKind<Facts, "edge">>["to"]>, Start>
      >
    : never;
type AlwaysWrittenByNodes<Facts, Nodes> = Facts extends Writes<Nodes, infer Update> ? AlwaysWritten<Update> : never;

/** What is learnt from a graph as a node. */
export type SubgraphFacts<Name, G extends GraphTypes, Ends, S extends AnySpec, Nodes> =
  | WritesFact<
      Name,
      SubgraphOutputKeys<G, S> | KeysOf<UpdateIn<ParentCommands<G["facts"]>, S>>,
      SubgraphOutputKeys<G, S> & AlwaysWrittenKeys<G["facts"]>
    >
  | (unknown extends G["facts"] ? ([Ends] extends [never] ? UnknownRoute<"goto", Name> : never) : never)
  | GotoFacts<Name, ParentCommands<G["facts"]>, Ends, S, Nodes>
  | FactsOfKind<G["facts"], "asks">
  | Subgraph<G>;

/** Only the keys matter here, and `unknown` makes one likely, but not certain. The parent's own types describe the values. */
type WritesFact<Name, Maybe, Always> = Writes<
  Name,
  { [Key in Maybe & string]: unknown } & { [Key in Always & string]: true }
>;

import type { FormatProblem, Refused } from "../checks/problem.js";
import type { AnyBuilder } from "../facts/builder-types.js";
import type { Route } from "../facts/facts.js";
import type { NameProblem, NodeFacts, NodeProblem, PayloadFact, PresentKeys, ResultOf } from "../facts/node.js";
import type { NameText } from "../util/names.js";
import type { InlineNode, OptionTypes, OwnOptions } from "./node.js";
import type { AnySpec } from "./spec.js";

/**
 * Several nodes by name, as `addNodes` and `addSequence` take them. The function is the context for inline nodes.
 *
 * @example
 * new StateGraph({ n: lastValue<number>() }).addNodes({ double: (s) => ({ n: s.n * 2 }), log: (s) => console.log(s.n) });
 */
export type NodeMap<S extends AnySpec, B extends AnyBuilder> = Record<
  string,
  InlineNode<S, B["~nodes"], B["~payloads"]> | {}
>;

/** Each node that has a problem, with that problem. Until tsc has inferred `Map`, its nodes are `{}`. */
export type MapProblems<
  Map,
  S extends AnySpec,
  B extends AnyBuilder,
  Key extends keyof Map = keyof Map,
> = Key extends unknown
  ? [string, {}] extends [Key, Map[Key]]
    ? never
    : KeyedProblem<Key, NameProblem<NameText<Key>, B["~nodes"]> | NodeProblem<Key, Map[Key], OptionTypes, S, B>>
  : never;

type KeyedProblem<Key, Problem> = Problem extends unknown ? [Key, Problem] : never;

/** The nodes, or else a type that has only the good ones. tsc then reports the first that is bad, on its own line. */
export type GuardMap<Map, Problems> = [Problems] extends [never]
  ? Map
  : [Problems] extends [[infer Bad, infer Problem]]
    ? Refused<FormatProblem<Problem>> & Record<Exclude<keyof NoInfer<Map>, Bad>, unknown>
    : never;

/** What is learnt from the nodes. */
export type MapFacts<
  Map,
  S extends AnySpec,
  B extends AnyBuilder,
  Key extends keyof Map = keyof Map,
> = Key extends unknown ? NodeFacts<NameText<Key>, Map[Key], OptionTypes, S, B> : never;

/** Those of the nodes that only a Send can start. */
export type MapPayloads<Map, B extends AnyBuilder, Key extends keyof Map = keyof Map> = Key extends unknown
  ? PayloadFact<Key, OwnOptions<Map[Key]>["argIn"], B>
  : never;

/** Types do not know the order of an object's keys, so each node of a sequence counts as leading to all the others. */
export type SequenceFact<Names> = string extends Names ? never : Route<"sequence", Names, Names>;

/** The keys that are present after each of the nodes. */
export type MapPresentKeys<Map, S extends AnySpec, Nodes, Key extends keyof Map = keyof Map> = Key extends unknown
  ? PresentKeys<Key, ResultOf<Map[Key]>, OwnOptions<Map[Key]>["need"], S, Nodes>
  : never;

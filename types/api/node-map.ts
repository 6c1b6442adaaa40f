import type { FormatProblem, Refused } from "../checks/problem.js";
import type { AnyPayloadNode, Route } from "../facts/facts.js";
import type { AnyResult } from "../facts/returned.js";
import type { GraphTypes } from "../facts/subgraph.js";
import type { NameText } from "../util/names.js";
import type { BodyFacts, BodyProblem, NameProblem, RuntimeOf } from "./node.js";
import type { AnySpec } from "./spec.js";

/**
 * Several nodes by name, as `addNodes` and `addSequence` take them.
 *
 * @example
 * new StateGraph({ n: lastValue<number>() }).addNodes({ double: (s) => ({ n: s.n * 2 }), log: (s) => console.log(s.n) });
 */
export type NodeMap<S extends AnySpec> = Record<
  string,
  | ((state: S["read"], runtime: RuntimeOf<S>) => AnyResult<S> | Promise<AnyResult<S>>)
  | { readonly "~graph": GraphTypes }
>;

type ResultOf<Node> = Node extends (...args: never) => infer Result
  ? Awaited<Result>
  : Node extends { readonly "~graph": infer Graph }
    ? Graph
    : never;

/** Each node that has a problem, with that problem. */
export type MapProblems<
  Map,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyPayloadNode,
  Key extends keyof Map = keyof Map,
> = Key extends unknown
  ? KeyedProblem<
      Key,
      NameProblem<NameText<Key>, Nodes> | BodyProblem<Key, ResultOf<Map[Key]>, S["read"], never, S, Nodes, Payloads>
    >
  : never;

type KeyedProblem<Key, Problem> = Problem extends unknown ? [Key, Problem] : never;

/** The nodes, or else a type that has only the good ones. tsc then reports the first that is bad, on its own line. */
export type GuardMap<Map, Problems> = [Problems] extends [never]
  ? Map
  : [Problems] extends [[infer Bad, infer Problem]]
    ? Refused<FormatProblem<Problem>> & Record<Exclude<keyof NoInfer<Map>, Bad>, unknown>
    : never;

/** What is learnt from the nodes. */
export type MapFacts<Map, S extends AnySpec, Nodes, Key extends keyof Map = keyof Map> = Key extends unknown
  ? BodyFacts<NameText<Key>, ResultOf<Map[Key]>, never, S, Nodes>
  : never;

/** Types do not know the order of an object's keys, so each node of a sequence counts as leading to all the others. */
export type SequenceFact<Names> = string extends Names ? never : Route<"sequence", Names, Names>;

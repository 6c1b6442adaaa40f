import type { AnyTakes, Route } from "./facts.js";
import type { Text } from "./names.js";
import type { BodyFacts, BodyProblem, NameProblem, RuntimeOf } from "./node.js";
import type { AnyResult } from "./returned.js";
import type { AnySpec } from "./spec.js";
import type { GraphTypes } from "./subgraph.js";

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

/** What is wrong with any of the nodes. */
export type MapProblem<
  Map,
  S extends AnySpec,
  Nodes,
  Payloads extends AnyTakes,
  Key extends keyof Map = keyof Map,
> = Key extends unknown
  ?
      | NameProblem<Text<Key>, Nodes>
      | BodyProblem<Key, ResultOf<Map[Key]>, S["read"], never, S, Nodes | Text<keyof Map>, Payloads>
  : never;

/** What is learnt from the nodes. */
export type MapFacts<Map, S extends AnySpec, Nodes, Key extends keyof Map = keyof Map> = Key extends unknown
  ? BodyFacts<Text<Key>, ResultOf<Map[Key]>, never, S, Nodes>
  : never;

/** Types do not know the order of an object's keys, so each node of a sequence counts as leading to all the others. */
export type SequenceFact<Names> = string extends Names ? never : Route<"sequence", Names, Names>;

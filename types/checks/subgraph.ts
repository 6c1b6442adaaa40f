import type { IsAny } from "type-fest";
import type { OverwriteOf, WriteType } from "../api/channel.js";
import type { AnySpec } from "../api/spec.js";
import type { AnyBuilder } from "../facts/builder-types.js";
import type { CommandProblem } from "../facts/returned.js";
import type { GraphTypes, ParentCommands, SubgraphOutputKeys } from "../facts/subgraph.js";
import type { GraphMail } from "../facts/waits.js";
import type { UpdateIn } from "../facts/written.js";
import type { Get } from "../util/unions.js";
import type { SharedMailProblem } from "./inbox.js";
import type { DeepMismatch } from "./mismatch.js";
import type { StateUpdateProblem } from "./update.js";

/**
 * What is wrong with a graph as a node that is given these values. It starts from values, not from updates, so its
 * input keys are compared by what a node reads.
 *
 * @example
 * type Sub = GraphTypes<Spec<{ topic: LastValue<string> }>, "a", never>;
 * type Problem = SubgraphProblem<"sub", Sub, {}, never, Spec<{}>, AnyBuilder>;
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
  | FoldedValueProblem<Name, keyof G["spec"]["output"] & G["spec"]["single"] & S["reducers"]>
  | ContextProblem<`Subgraph '${Name}'`, G["spec"], S>
  | SharedMailProblem<`Subgraph '${Name}'`, GraphMail<G["spec"], G["facts"]>, S["inbox"]>
  | StateUpdateProblem<
      `Subgraph '${Name}', through Command.PARENT, writes`,
      UpdateIn<ParentCommands<G["facts"]>, {}>,
      S
    >
  | CommandProblem<Name, ParentCommands<G["facts"]>, Ends, S, B>;

type SubgraphInputProblem<Subject extends string, Key, Sub extends AnySpec, Given> = Key extends keyof Given & string
  ? [Given[Key]] extends [WriteType<Get<Sub["read"], Key>> | undefined]
    ? [Key, undefined, IsAny<Given[Key]>] extends [Sub["required"], Given[Key], false]
      ? `${Subject} requires '${Key}', which may be empty here. List it under needs`
      : never
    : DeepMismatch<`${Subject} has another type for '${Key}'`, Key, Get<Sub["read"], Key>, Given[Key]>
  : Key extends Sub["required"] & string
    ? `${Subject} requires '${Key}', which the parent lacks`
    : never;

/** What it hands back has been parsed, or else goes through the parent's schema. */
type SubgraphOutputProblem<Subject extends string, Key, Sub extends AnySpec, S extends AnySpec> = Key extends string
  ? [PlainValue<Sub, Key>] extends [Get<S["parsed"], Key> | Get<S["update"], Key>]
    ? never
    : DeepMismatch<`${Subject} has another type for '${Key}'`, Key, PlainValue<S, Key>, PlainValue<Sub, Key>>
  : never;

type PlainValue<S extends AnySpec, Key> = Exclude<Get<S["parsed"], Key>, OverwriteOf<unknown> | undefined>;

/** A subgraph parses its parent's context with its own schema. */
type ContextProblem<Subject extends string, Sub extends AnySpec, S extends AnySpec> = undefined extends Sub["contextIn"]
  ? never
  : [S["context"]] extends [Sub["contextIn"]]
    ? never
    : DeepMismatch<`${Subject} needs a context that the parent lacks`, "context", Sub["contextIn"], S["context"]>;

/** A last value hands back its whole content, which a reducer would add to what it has. */
type FoldedValueProblem<
  Name extends string,
  Key,
> = `Subgraph '${Name}' keeps '${Key & string}' as a last value, but the parent has a reducer for it. Use the same channel in both`;

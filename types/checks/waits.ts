import type { AnyCheckpointer } from "../api/compile-options.js";
import type { AnySpec } from "../api/spec.js";
import type { FactsOfKind } from "../facts/facts.js";
import type { KeyIfKnownTrue } from "../util/generic.js";
import type { Get, OrElse } from "../util/unions.js";
import type { NeedsCheckpointer } from "./wording.js";

/**
 * How a message says that a graph waits. `never` if it is not known to.
 *
 * @example
 * type Reason = WaitReason<Spec<{}>, Waits<"nap">>; // "The graph waits at 'nap'"
 */
export type WaitReason<S extends AnySpec, Facts> = [keyof S["inbox"]] extends [never]
  ? `The graph waits at '${NodesWith<Facts, "waits">}'`
  : "The graph has an inbox";

type NodesWith<Facts, Kind> = Get<FactsOfKind<Facts, Kind>, "node"> & string;

/** What is wrong with running a graph that has no checkpointer. */
export type UnsavedProblem<S extends AnySpec, Facts> = OrElse<
  `${WaitReason<S, Facts>}, so it needs a checkpointer and a name`,
  NeedsCheckpointer<NodesWith<Facts, "asks">>
>;

/** What is wrong with compiling a graph with this checkpointer and this name. A runner finds a thread's graph by its name. */
export type WaitOptionsProblem<Reason, Given, Name> = Reason extends string
  ? Given extends "none"
    ? `${Reason}, so its checkpointer cannot be 'none'`
    : Given extends AnyCheckpointer
      ? KeyIfKnownTrue<`${Reason}, so it needs a name beside its checkpointer`, IsMissing<Name>>
      : never
  : never;

type IsMissing<Name> = string extends Name ? false : [Name] extends [undefined] ? true : false;

import type { Guard, GuardObject, UnknownNodeProblem } from "../checks/problem.js";
import type { RoutesProblem } from "../checks/routes.js";
import type { StorageProblem } from "../checks/storable.js";
import type { Asks } from "../facts/facts.js";
import type { LiteralName, NameText, SuggestedName } from "../util/names.js";
import type { CompileOptions, Saver, StorageOf } from "./compile-options.js";
import type { CompiledGraph } from "./compiled.js";
import type { Routes } from "./description.js";
import type { AnySpec } from "./spec.js";

/**
 * The type of `compile`, for a graph with nothing wrong in it. Only its options are left to judge.
 *
 * @example
 * const builder = new StateGraph({}).addNode("a", () => {}).addEdge(START, "a");
 * builder.compile({ checkpointer: new MemoryCheckpointer(), interruptBefore: ["a"] });
 */
export type Compile<S extends AnySpec, Nodes extends string, Facts> = <
  Given extends Saver = undefined,
  Before extends SuggestedName<Nodes> = never,
  After extends SuggestedName<Nodes> = never,
  const File extends Routes = never,
>(
  options?: CompileOptions<
    Guard<[Given] extends [undefined | "none"] ? never : StorageProblem<S["stored"]>, Given>,
    Breakpoint<Before, Nodes>,
    Breakpoint<After, Nodes>,
    GuardObject<RoutesProblem<File, Facts, Nodes>, File>
  >,
) => CompiledGraph<S, Nodes, Facts | BreakpointFacts<LiteralName<NameText<Before | After>>>, StorageOf<Given>>;

type Breakpoint<Name, Nodes> = Guard<
  UnknownNodeProblem<"Cannot interrupt at", NameText<Name>, Nodes>,
  Name | NoInfer<Nodes>
>;

type BreakpointFacts<Name> = Name extends string ? Asks<Name, never, never> : never;

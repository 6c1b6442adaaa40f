import type { Guard, GuardObject, UnknownNode } from "../checks/problem.js";
import type { RoutesProblem } from "../checks/routes.js";
import type { StorageProblem } from "../checks/storable.js";
import type { Asks } from "../facts/facts.js";
import type { Exact, Suggest, Text } from "../util/names.js";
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
  Before extends Suggest<Nodes> = never,
  After extends Suggest<Nodes> = never,
  const File extends Routes = never,
>(
  options?: CompileOptions<
    Guard<[Given] extends [undefined | "none"] ? never : StorageProblem<S["stored"]>, Given>,
    Breakpoint<Before, Nodes>,
    Breakpoint<After, Nodes>,
    GuardObject<RoutesProblem<File, Facts, Nodes>, File>
  >,
) => CompiledGraph<S, Nodes, Facts | Pauses<Exact<Text<Before | After>>>, StorageOf<Given>>;

type Breakpoint<Name, Nodes> = Guard<UnknownNode<"Cannot interrupt at", Text<Name>, Nodes>, Name | NoInfer<Nodes>>;

type Pauses<Name> = Name extends string ? Asks<Name, never, never> : never;

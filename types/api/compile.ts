import type { Guard, GuardObject, UnknownNodeProblem } from "../checks/problem.js";
import type { RoutesProblem } from "../checks/routes.js";
import type { StorageProblem } from "../checks/storable.js";
import type { WaitOptionsProblem, WaitReason } from "../checks/waits.js";
import type { Asks } from "../facts/facts.js";
import type { AlsoInferred } from "../util/inference.js";
import type { DeclaredNames, LiteralName, NameText } from "../util/names.js";
import type { CheckpointerOption, CompileOptions, StorageOf } from "./compile-options.js";
import type { CompiledGraph } from "./compiled.js";
import type { Routes } from "./description.js";
import type { AnySpec } from "./spec.js";

/**
 * The type of `compile`, for a graph with nothing wrong in it. Only its options are left to check. Its type parameters
 * have the same bounds for every graph, or tsc could not call it on a choice of builders.
 *
 * @example
 * const builder = new StateGraph({}).addNode("a", () => {}).addEdge(START, "a");
 * builder.compile({ checkpointer: new MemoryCheckpointer(), interruptBefore: ["a"] });
 */
export type Compile<S extends AnySpec, Nodes extends string, Facts> = <
  Given extends CheckpointerOption = undefined,
  Before extends string = never,
  After extends string = never,
  const File extends Routes = never,
  Options extends {} | undefined = undefined,
  Name extends string | undefined = never,
>(
  options?: AlsoInferred<
    CompileOptions<
      Guard<
        | ([Given] extends [undefined | "none"] ? never : StorageProblem<S["stored"]>)
        | WaitOptionsProblem<WaitReason<S, Facts>, Given, Name>,
        Given
      >,
      Breakpoint<Before, Nodes>,
      Breakpoint<After, Nodes>,
      GuardObject<RoutesProblem<File, Facts, NameText<Nodes>>, File>,
      Name
    >,
    Options
  >,
) => CompiledGraph<
  S,
  DeclaredNames<Nodes> & string,
  Facts | BreakpointFacts<LiteralName<NameText<Before | After>>>,
  StorageOf<Given | MissingCheckpointer<Options>>
>;

/** tsc drops `undefined` from what it infers for an optional property. */
type MissingCheckpointer<Options> = Options extends { readonly checkpointer?: infer Given }
  ? Options extends { readonly checkpointer: Given & {} }
    ? never
    : undefined
  : never;

type Breakpoint<Name, Nodes> = Guard<
  UnknownNodeProblem<"Cannot interrupt at", NameText<Name>, Nodes>,
  Name | NoInfer<Nodes>
>;

type BreakpointFacts<Name> = Name extends string ? Asks<Name, never, never> : never;

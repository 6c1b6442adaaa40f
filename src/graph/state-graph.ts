import type { GraphBuilder } from "../../types/api/builder.js";
import type { StateGraphConstructor } from "../../types/api/constructor.js";
import type { AnySpec } from "../../types/api/spec.js";
import type { AnyPayloadNode } from "../../types/facts/facts.js";
import { Builder } from "./builder.js";

/** A graph under construction. Its type parameters are what the compiler has learnt of it so far. */
export type StateGraph<
  Spec extends AnySpec,
  Nodes extends string = never,
  Payloads extends AnyPayloadNode = never,
  Facts = never,
  Present extends string = never,
> = GraphBuilder<Spec, Nodes, Payloads, Facts, Present>;

/**
 * Builds a graph over a state. Chain the calls, so that tsc can follow them, and end with `compile()`.
 *
 * @example
 * const graph = new StateGraph({ count: lastValue<number>().default(0) })
 *   .addNode("add", (s) => ({ count: s.count + 1 }))
 *   .addEdge(START, "add")
 *   .compile();
 */
export const StateGraph = Builder as unknown as StateGraphConstructor;

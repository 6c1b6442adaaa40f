import type { AnyCheckpointer, CompileOptions } from "../../types/api/compile-options.js";
import type { Routes } from "../../types/api/description.js";
import type { Fields } from "../core/freeze.js";
import type { Schema } from "../core/schema.js";
import { checkKeys } from "../core/suggest.js";
import type { Action, Policy, Program } from "../engine/program.js";
import { checkPolicy } from "./check-options.js";

export type { Action };

/** A graph as its builder has been told it, names unresolved and nothing checked. */
export interface Definition {
  readonly state: Fields;
  readonly schemas: Schemas;
  /** It was made by `StateGraph.dynamic`, so tsc has not looked for unreachable nodes. */
  readonly dynamic: boolean;
  readonly nodes: NodeDefinition[];
  readonly edges: EdgeDefinition[];
  readonly branches: BranchDefinition[];
  defaults: Policy;
}

/** The second argument of `new StateGraph`. */
export interface Schemas {
  readonly input?: Fields | undefined;
  readonly output?: Fields | undefined;
  readonly context?: Schema | undefined;
  readonly events?: Schema | undefined;
  readonly inbox?: Readonly<Record<string, Schema>> | undefined;
}

/** One `addNode`. */
export interface NodeDefinition {
  readonly name: string;
  readonly body: Action | Program;
  readonly options: AnyNodeOptions;
}

/** The third argument of `addNode`. */
export interface AnyNodeOptions extends Policy {
  readonly input?: Schema | undefined;
  readonly needs?: readonly string[] | undefined;
  readonly ask?: Schema | undefined;
  readonly answer?: Schema | undefined;
  readonly ends?: readonly string[] | undefined;
  readonly defer?: boolean | undefined;
  readonly taskQueue?: string | undefined;
}

/** One `addEdge`. A list as `from` makes it a join. */
interface EdgeDefinition {
  readonly from: string | readonly string[];
  readonly to: string;
  readonly required?: boolean | undefined;
}

/** One `addConditionalEdges`. */
export interface BranchDefinition {
  readonly from: string;
  readonly router: Action;
  /** The names in its path map, if it has one. */
  readonly targets: readonly string[] | undefined;
  /** Its path map, if that maps results. */
  readonly map: ReadonlyMap<string, string> | undefined;
}

/** The argument of `compile`. */
export type AnyCompileOptions = CompileOptions<unknown, string, string, Routes>;

/** The options that `setNodeDefaults` takes. */
export const POLICIES = ["retry", "timeout", "cache", "onError"];

/** Refuses a node's option that is unknown, or a policy that is wrong. */
export function checkNodeOptions(owner: string, options: AnyNodeOptions): void {
  checkKeys(owner, options, [...POLICIES, "input", "needs", "ask", "answer", "ends", "defer", "taskQueue"]);
  checkPolicy(options);
}

/** Refuses an unknown key in the second argument of `new StateGraph` or `define`. */
export function checkSchemas(owner: string, schemas: Schemas): void {
  checkKeys(owner, schemas, ["input", "output", "context", "events", "inbox"]);
}

/** What a routes file says of one node. */
export function getNodeRoutes(routes: Routes, name: string): Routes[string] {
  return (Object.hasOwn(routes, name) && routes[name]) || {};
}

/** By its shape, so that a program with no checkpointer does not bundle the class. */
export function isCheckpointer(value: unknown): value is AnyCheckpointer {
  return "~threads" in Object(value);
}

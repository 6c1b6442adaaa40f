import type { Define } from "../../types/api/define.js";
import { describeType, GraphError } from "../core/errors.js";
import { checkKeys } from "../core/suggest.js";
import { type Action, type AnyNodeOptions, checkNodeOptions, checkSchemas, type Schemas } from "./definition.js";

/** What `node` keeps on the function that it gives. */
interface NodeWithOptions {
  readonly action: Action;
  readonly options: AnyNodeOptions;
}

/** Gives a new function, so that one `action` can be defined twice with different options. */
function node(action: Action, options: AnyNodeOptions = {}): Action {
  checkFunction("node", action);
  checkNodeOptions("node()", options);
  const defined = unwrapNode(action, options);
  return Object.assign(action.bind(undefined), { "~node": defined });
}

/** A router's `needs` are proved by tsc from its node, so nothing is left of them at run time. */
function router(action: Action, options: object = {}): Action {
  checkFunction("router", action);
  checkKeys("router()", options, ["needs"]);
  return action;
}

function checkFunction(caller: string, value: unknown): void {
  if (typeof value !== "function")
    throw new GraphError("INVALID_GRAPH", `${caller}() takes a function, not ${describeType(value)}.`);
}

/** The function behind a node, and its options with `given` over them. The `needs` of both count. */
export function unwrapNode(action: Action & { "~node"?: NodeWithOptions }, given: AnyNodeOptions): NodeWithOptions {
  const own = action["~node"];
  if (!own) return { action, options: { ...given } };
  const set = Object.entries(given).filter(([, value]) => value !== undefined);
  const needs = [...new Set([...(own.options.needs ?? []), ...(given.needs ?? [])])];
  return { action: own.action, options: { ...own.options, ...Object.fromEntries(set), needs } };
}

/**
 * Types the nodes and routers of a state, for those that are written in files of their own. It takes the arguments of
 * `new StateGraph`. Leave their return types out: what tsc infers is what it proves the graph with.
 *
 * @example
 * const { node, router } = define(state);
 * const publish = node((s) => ({ url: upload(s.draft) }), { needs: ["draft"] });
 * const next = router((s) => (s.approved ? "publish" : END));
 */
export const define = ((_state: unknown, schemas: Schemas = {}) => {
  checkSchemas("define", schemas);
  return { node, router };
}) as Define;

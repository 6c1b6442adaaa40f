// Tells what a graph's nodes and routers decide, by wrapping their functions. So the engine pays nothing for it.
import { Command } from "../core/command.js";
import { isInterrupt } from "../core/interrupt.js";
import { isPromise } from "../core/promise.js";
import { Send } from "../core/send.js";
import type { Task } from "../engine/frame.js";
import type { Action, Node, Router } from "../engine/program.js";
import type { Attempt } from "../engine/task/attempt.js";
import { ATTEMPT } from "../engine/task/runtime.js";

/** Where a Command or a router goes. */
export type Target = string | Send;

/**
 * How a node has ended: by returning, by a Command from a graph within it, by its `onError`, or by a Command for the graph
 * around it. Its edges are followed only after the first two.
 */
type Ending = "return" | "handoff" | "rescue" | "exit";

/** Hears of one node. */
export interface NodeObserver {
  onStart?(attempt: Attempt): void;
  onReturn(targets: readonly Target[], ending: Ending, attempt: Attempt): void;
  /** One of its routers has chosen a target. `label` is the result that a path map has turned into it. */
  onRoute(target: Target, label: string | undefined, attempt: Attempt): void;
}

/** The observers of each wrapped function, innermost first. */
const observers = new WeakMap<Action, readonly NodeObserver[]>();

/** The changes that make a node tell an observer. */
export function observeNode({ action, policy, routers }: Node, observer: NodeObserver): Partial<Node> {
  const onError = policy?.onError;
  const rescue: typeof onError = (error, input, runtime) =>
    after(
      () => onError?.(error, input, runtime),
      (result) => observer.onReturn(listTargets(result), "rescue", Reflect.get(runtime, ATTEMPT)),
    );
  return {
    action: observeAction(action, observer),
    policy: onError ? { ...policy, onError: rescue } : policy,
    routers: routers.map((router) => observeRouter(router, observer)),
  };
}

/** A function that takes another's place, and keeps its observers. */
export function replaceAction(old: Action, action: Action): Action {
  return (observers.get(old) ?? []).reduce(observeAction, action);
}

function observeAction(action: Action, observer: NodeObserver): Action {
  const observed: Action = (input, runtime) => {
    const attempt: Attempt = Reflect.get(runtime, ATTEMPT);
    const onReturn = (result: unknown): void => {
      // An attempt that has timed out may still return.
      if (attempt.calls?.paused || attempt.ended) return;
      const handoffs = attempt.handoffs.flatMap(({ frame }) => frame.parentCommands ?? []);
      if (handoffs.length > 0)
        observer.onReturn(
          handoffs.flatMap(({ next }) => next.map(toTarget)),
          "handoff",
          attempt,
        );
      else observer.onReturn(listTargets(result), [result].flat().some(isForParent) ? "exit" : "return", attempt);
    };
    observer.onStart?.(attempt);
    return after(
      () => action(input, runtime),
      onReturn,
      () => attempt.handoffs.length > 0,
    );
  };
  observers.set(observed, [...(observers.get(action) ?? []), observer]);
  return observed;
}

function observeRouter(router: Router, observer: NodeObserver): Router {
  const onResult = (routes: unknown, attempt: Attempt): void => {
    for (const route of [routes].flat()) {
      const mapped = route instanceof Send ? undefined : router.map?.get(String(route));
      observer.onRoute(mapped ?? (route instanceof Send ? route : String(route)), mapped && String(route), attempt);
    }
  };
  return {
    ...router,
    action: (state, runtime) =>
      after(
        () => router.action(state, runtime),
        (routes) => onResult(routes, Reflect.get(runtime, ATTEMPT)),
      ),
  };
}

/**
 * Tells of a function's result, or of a handoff that leaves it. It hands on the function's own promise, since a replay
 * counts the microtasks that a pause takes to leave a node.
 */
function after(work: () => unknown, onResult: (result: unknown) => void, isHandoff?: () => boolean): unknown {
  const result = work();
  if (isPromise(result)) result.then(onResult, (error) => isInterrupt(error) && isHandoff?.() && onResult(undefined));
  else onResult(result);
  return result;
}

function listTargets(returned: unknown): Target[] {
  return [returned]
    .flat()
    .flatMap((item) => (item instanceof Send ? [item] : item instanceof Command && !item.graph ? item.goto : []));
}

export function isForParent(item: unknown): item is Command {
  return item instanceof Command && item.graph === Command.PARENT;
}

/** What would start a task. */
export function toTarget({ node, send }: Task): Target {
  return send ? new Send(node.name, send.payload, send.key === undefined ? undefined : { key: send.key }) : node.name;
}

import type { ts } from "ts-morph";
import { graphBehind } from "../read/graphs.js";
import type { Tracker } from "../read/origin.js";
import type { Outline, OutlineNode } from "../read/outline.js";
import { isVague, itemsOf, membersOf, partOf, textOf } from "../read/types.js";
import { optionIn } from "../read/values.js";
import { type Result, resultsOf } from "./results.js";

/** What the type of a Command tells. */
export interface CommandParts {
  readonly isForParent: boolean;
  /** Its names and Sends. Behind an annotation they are all names. */
  readonly targets: ts.Type;
  readonly update: ts.Type;
}

/** The parts of a Command, and `undefined` for any other type. */
export function commandOf(checker: ts.TypeChecker, type: ts.Type): CommandParts | undefined {
  const part = (...path: string[]): ts.Type | undefined => partOf(checker, type, "~command", ...path);
  const targets = part("details", "targets");
  return (
    targets && {
      isForParent: textOf(checker, part("details", "scope")) === "parent",
      targets: isVague(targets) ? part("goto")! : targets,
      update: part("update")!,
    }
  );
}

/** The same results, with each list replaced by its items. */
export function itemized(checker: ts.TypeChecker, results: readonly Result[]): Result[] {
  return results.flatMap(({ at, type }) =>
    membersOf(itemsOf(checker, type) ?? type).map((item) => ({ at, type: item })),
  );
}

/** A node's `onError`, its own or the graph's. */
export function handlerOf(tracker: Tracker, { onError }: Outline, options: ts.Node | undefined): ts.Node | undefined {
  return optionIn(tracker, options, "onError") ?? onError;
}

/** All that a node's function and its `onError` return, item by item. */
export function nodeResults(tracker: Tracker, outline: Outline, { body, options }: OutlineNode): Result[] {
  const functions = [graphBehind(tracker.checker, body) ? undefined : body, handlerOf(tracker, outline, options)];
  return itemized(
    tracker.checker,
    functions.flatMap((fn) => (fn ? resultsOf(tracker, fn) : [])),
  );
}

import { ts } from "ts-morph";
import { findItemType, findPropertyType, isVague, listMembers, toLiteral, toLiterals } from "./types.js";
import type { Value } from "./value.js";

/** One thing that a node or a router may return. Where results stand in a list of their own, exactly one of them is so. */
export type Result = NameResult | SendResult | CommandResult | UpdateResult | ListResult | UnknownResult;

/** A node's name, `END`, or a key of a path map. */
export interface NameResult {
  readonly kind: "name";
  readonly at: ts.Node;
  readonly name: string;
}

/** A `Send`. */
export interface SendResult {
  readonly kind: "send";
  readonly at: ts.Node;
  readonly name: string;
  readonly payload: ts.Type;
}

/** A `Command`. */
export interface CommandResult {
  readonly kind: "command";
  readonly at: ts.Node;
  readonly isForParent: boolean;
  readonly goto: readonly Result[];
  readonly update: readonly Result[];
}

/** An object, or nothing at all. It leads nowhere. */
export interface UpdateResult {
  readonly kind: "update";
  readonly at: ts.Node;
  readonly type: ts.Type;
}

/** A list. `[a, flag ? b : c, ...more]` has the items `[[a], [b, c]]`, and the items of `more` as its rest. */
export interface ListResult {
  readonly kind: "list";
  readonly at: ts.Node;
  readonly items: readonly (readonly Result[])[];
  /** What it may hold besides, any number of times. */
  readonly rest: readonly Result[];
  /** The expression that gives it, unless only a function's type tells of it. */
  readonly source?: Value | undefined;
}

/** A result that is only known as `string` or `any`. */
export interface UnknownResult {
  readonly kind: "unknown";
  readonly at: ts.Node;
}

/** The results that a type allows. */
export function toResults(checker: ts.TypeChecker, at: ts.Node, type: ts.Type | undefined): Result[] {
  return listMembers(type).flatMap((member): Result[] => {
    const name = toLiteral(checker, member);
    if (name !== undefined) return [{ kind: "name", at, name }];
    if (isVague(member) || member.flags & (ts.TypeFlags.StringLike | ts.TypeFlags.NumberLike))
      return [{ kind: "unknown", at }];
    if (checker.isArrayType(member) || checker.isTupleType(member))
      return [{ kind: "list", at, items: [], rest: toResults(checker, at, findItemType(checker, member)) }];
    if (member.getProperty("~send")) {
      const names = toLiterals(checker, findPropertyType(checker, member, "node"));
      const payload = findPropertyType(checker, member, "payload") ?? checker.getAnyType();
      return names?.map((to) => ({ kind: "send", at, name: to, payload })) ?? [{ kind: "unknown", at }];
    }
    const command = findPropertyType(checker, member, "~command");
    return [command ? toCommandResult(checker, at, command) : { kind: "update", at, type: member }];
  });
}

/** The result that a Command's `"~command"` stands for. The type does not tell whether its `goto` may be absent. */
export function toCommandResult(checker: ts.TypeChecker, at: ts.Node, command: ts.Type): CommandResult {
  const find = (...path: string[]): ts.Type | undefined => findPropertyType(checker, command, ...path);
  const targets = find("details", "targets");
  // An annotation hides the Sends, and leaves only names.
  const goto = toResults(checker, at, targets && !isVague(targets) ? targets : find("goto"));
  return {
    kind: "command",
    at,
    isForParent: toLiteral(checker, find("details", "scope")) === "parent",
    goto: [...goto, createEmptyResult(checker, at)],
    update: toResults(checker, at, find("update")),
  };
}

/** The result of returning nothing. */
export function createEmptyResult(checker: ts.TypeChecker, at: ts.Node): UpdateResult {
  return { kind: "update", at, type: checker.getUndefinedType() };
}

/** The same results, with each list replaced by all that it may hold. */
export function flatten(results: readonly Result[]): Exclude<Result, ListResult>[] {
  return results.flatMap((one) => (one.kind === "list" ? flatten([...one.items.flat(), ...one.rest]) : [one]));
}

/** The names and Sends that results lead to in their own graph, with those that are unknown. */
export function listTargets(results: readonly Result[]): (NameResult | SendResult | UnknownResult)[] {
  return flatten(results).flatMap((one) => {
    if (one.kind === "command") return one.isForParent ? [] : listTargets(one.goto);
    return one.kind === "update" ? [] : [one];
  });
}

/** The same results, with each one that is neither a list nor a Command replaced by what a function gives for it. */
export function mapTargets(results: readonly Result[], replace: (result: Result) => Result[]): Result[] {
  return results.flatMap((one): Result[] => {
    if (one.kind === "command") return [{ ...one, goto: mapTargets(one.goto, replace) }];
    if (one.kind !== "list") return replace(one);
    return [{ ...one, items: one.items.map((item) => mapTargets(item, replace)), rest: mapTargets(one.rest, replace) }];
  });
}

/** What results write to their own graph's state, with those that are unknown. */
export function listUpdates(results: readonly Result[]): (UpdateResult | UnknownResult)[] {
  return flatten(results).flatMap((one) => {
    if (one.kind === "command") return one.isForParent ? [] : listUpdates(one.update);
    return one.kind === "update" || one.kind === "unknown" ? [one] : [];
  });
}

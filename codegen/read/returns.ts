// Reads what a function really returns, which its type may hide or overstate.
//
//     const review: Node = logged((s) => (s.ok ? {} : new Command({ goto: "edit" })));
//
// Whatever `Node` says, the results here are an update and a Command to "edit". The reader follows each `return` back
// to the expressions that make it. Where that ends at something less exact than the type further out, such as
// `JSON.parse(text)` in a function that returns `"a" | "b"`, that type stands in.

import { ts } from "ts-morph";
import { excludesOtherBranches, findPush, onlyReads, setsProperties } from "./assignments.js";
import { readEntries } from "./entries.js";
import { enterCall, findAssignments, findCallees, isFunction, isVariable, listArguments, stepBack } from "./origins.js";
import { createEmptyResult, flatten, type ListResult, mapTargets, type Result, toResults } from "./result.js";
import { type FunctionWithBody, findContainer, hasBody, listAlternatives, listReturns } from "./syntax.js";
import { findItemType, isVague, listMembers, listResultTypes, listTypeArguments } from "./types.js";
import type { Value } from "./value.js";

/** What a function's type says that it returns. */
export function readDeclaredResults({ checker, node, type }: Value): Result[] {
  return listResultTypes(checker, type).flatMap((member) => toResults(checker, node, member));
}

/** What a function returns, also behind wrappers, `.bind` and typed constants. */
export function readResults(fn: Value): Result[] {
  return readFunction(fn.limitCalls());
}

function readFunction(value: Value): Result[] {
  const found = findCallees(value).flatMap(({ fn, bound }): Result[] => {
    const entered = value.enter(fn, bound);
    if (entered) return readReturns(entered);
    if (fn.is(ts.isCallExpression)) return readThroughLibrary(fn, listResultTypes(fn.checker, fn.type));
    return [{ kind: "unknown", at: fn.node }];
  });
  return hasUnknown(found) ? fillUnknown(found, readDeclaredResults(value)) : found;
}

/** The names that a value may be, or holds as a list. `undefined` if only the run knows them. */
export function readNames(value: Value | undefined): string[] | undefined {
  const names =
    value && flatten(readValue(value.limitCalls())).map((one) => (one.kind === "name" ? one.name : undefined));
  return names?.every((name) => name !== undefined) ? [...new Set(names)] : undefined;
}

/** What an expression may be. */
export function readValue(value: Value): Result[] {
  if (value.is(ts.isArrayLiteralExpression)) return [readListLiteral(value)];
  const { checker, node } = value;
  const type = checker.getAwaitedType(value.type) ?? value.type;
  const typed = toResults(checker, node, type).map((one) => (one.kind === "list" ? { ...one, source: value } : one));
  if (value.is(ts.isNewExpression)) return typed.flatMap((one) => readConstruction(value, one));
  if (value.is(ts.isCallExpression)) {
    const found = enterCall(value)?.flatMap(readReturns);
    return found ? fillUnknown(narrow(value, found, typed), typed) : readThroughLibrary(value, listMembers(type));
  }
  if (value.is(ts.isIdentifier)) return readVariable(value, typed);
  // TypeScript leaves the fallback out of the type of `table[key] ?? "b"`, since it takes every lookup to succeed.
  const [first, fallback] = ts.isBinaryExpression(node) ? (listAlternatives(node) ?? []) : [];
  if (first && fallback)
    return fillUnknown([...narrow(value, readValue(value.at(first)), typed), ...readValue(value.at(fallback))], typed);
  // A property may be assigned to from anywhere. It is followed only to see into a Command.
  const isProperty = ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node);
  const found = isProperty && !typed.some(({ kind }) => kind === "command") ? undefined : readSources(value);
  return found ? fillUnknown(narrow(value, found, typed), typed) : typed;
}

function readSources(value: Value): Result[] | undefined {
  return stepBack(value)?.flatMap(readValue);
}

function readReturns(fn: Value<FunctionWithBody>): Result[] {
  const { checker, node } = fn;
  const empty = createEmptyResult(checker, node);
  const found = listReturns(node).flatMap((result) => (result ? readValue(fn.at(result)) : [empty]));
  return mayEndWithoutReturn(fn) ? [...found, empty] : found;
}

/** The binder sees which ends can be reached, but only types know that a `switch` is exhaustive or a call never returns. */
function mayEndWithoutReturn({ checker, node }: Value<FunctionWithBody>): boolean {
  if (!(node.flags & ts.NodeFlags.HasImplicitReturn)) return false;
  const type = checker.getSignatureFromDeclaration(node)?.getReturnType() ?? checker.getAnyType();
  return listMembers(checker.getAwaitedType(type)).some((one) => isVague(one) || one.flags & ts.TypeFlags.VoidLike);
}

function readListLiteral(list: Value<ts.ArrayLiteralExpression>): ListResult {
  const items: (readonly Result[])[] = [];
  const rest: Result[] = [];
  for (const element of list.node.elements) {
    const results = readValue(list.at(ts.isSpreadElement(element) ? element.expression : element));
    const [only] = results;
    if (!ts.isSpreadElement(element)) items.push(results);
    else if (only?.kind === "list" && results.length === 1) {
      items.push(...only.items);
      rest.push(...only.rest);
    } else rest.push(...flatten(results).map((one) => (one.kind === "update" ? toUnknown(one) : one)));
  }
  return { kind: "list", at: list.node, items, rest, source: list };
}

/** The arguments of `new Command` and `new Send` tell more than their types: what is certain, and what a parameter was given. */
function readConstruction(call: Value<ts.NewExpression>, typed: Result): Result[] {
  const [first, second] = listArguments(call);
  if (first && second && call.type.getProperty("~send")) {
    const payload = typed.kind === "send" ? typed.payload : second.type;
    const names = readNames(first)?.filter((name) => typed.kind !== "send" || name === typed.name);
    return names?.map((name) => ({ kind: "send", at: call.node, name, payload })) ?? [typed];
  }
  const fields = typed.kind === "command" && first && ts.isObjectLiteralExpression(first.node) && readEntries(first);
  if (!fields) return [typed];
  const [goto, update] = [fields.get("goto"), fields.get("update")];
  const updates = update ? readValue(update) : [];
  const command = {
    ...typed,
    goto: goto ? readValue(goto) : [createEmptyResult(call.checker, call.node)],
    // The Command's type has turned a list of pairs into an object.
    update: updates.some(({ kind }) => kind === "list") ? typed.update : updates,
  };
  // With `graph: isNested ? Command.PARENT : undefined`, its type tells only of the parent.
  const mayStay = listMembers(fields.get("graph")?.type).some(({ flags }) => flags & ts.TypeFlags.Undefined);
  return command.isForParent && mayStay ? [command, { ...command, isForParent: false }] : [command];
}

function readVariable(use: Value<ts.Identifier>, typed: Result[]): Result[] {
  const [variable] = stepBack(use) ?? [];
  if (!variable?.is(isVariable))
    return variable?.is(ts.isBindingElement) && hasUnknown(typed) ? readDestructured(variable, typed) : typed;
  const found = readSources(variable);
  if (!found) return typed;
  // TypeScript narrows a variable as if no callback assigned to it.
  const assignments = findAssignments(variable);
  const isNarrowed = assignments.every((one) => findContainer(one) === findContainer(variable.node));
  const results = fillUnknown(isNarrowed ? narrow(use, found, typed) : found, typed);
  return results.flatMap((one) => addMutations(use, variable, one, typed));
}

/** A factory's options, as in `({ next }) => ...`, are taken to be what its call gave them. */
function readDestructured(element: Value, typed: Result[]): Result[] {
  return fillUnknown(readSources(element) ?? typed, typed);
}

/** A list or an object may change between its variable's declaration and this use. */
function addMutations(
  use: Value<ts.Identifier>,
  variable: Value<ts.VariableDeclaration | ts.ParameterDeclaration>,
  literal: Result,
  typed: Result[],
): Result[] {
  if (literal.kind !== "list" && literal.kind !== "update") return [literal];
  const others = variable.findUses().filter((one) => one !== use.node && !ts.isReturnStatement(one.parent));
  // What is made right here is often handed to a helper that fills it in.
  const isFresh = literal.at === variable.node.initializer;
  if (literal.kind === "update") {
    const declared = typed.filter(({ kind }) => kind === "update" || kind === "unknown");
    if (others.some(({ parent }) => ts.isDeleteExpression(parent.parent))) return declared;
    return others.some((one) => isFresh || setsProperties(one)) ? [literal, ...declared] : [literal];
  }
  const added = others.flatMap((one): Result[] => {
    const pushed = findPush(one)?.arguments.map((item) => (ts.isSpreadElement(item) ? item.expression : item));
    if (pushed) return flatten(pushed.flatMap((item) => readValue(variable.at(item))));
    return isFresh && !onlyReads(one) ? flatten(typed) : [];
  });
  const held = new Set(flatten([literal]).map((one) => one.kind === "name" && one.name));
  const rest = added.filter((one) => one.kind !== "name" || !held.has(one.name));
  // After `if (a) to.push("a"); else to.push("b")` it never holds both.
  const source = literal.source && !others.filter(findPush).some(excludesOtherBranches) ? use : undefined;
  return [{ ...literal, rest: [...literal.rest, ...rest], source }];
}

/**
 * A generic function cannot make up a value of its type parameter. So where `traced(fn)`, `retry(fn)` or `list.map(fn)`
 * gives the very types that `fn` returns, it gives what `fn` returns, though its own code is out of sight.
 */
function readThroughLibrary(call: Value<ts.CallExpression>, types: readonly ts.Type[]): Result[] {
  const { checker, node } = call;
  const isGeneric = checker.getResolvedSignature(node)?.declaration?.typeParameters !== undefined;
  const args = isGeneric ? listArguments(call) : [];
  // It may also take such a value out of a container, such as a cache or the promise that it is a method of.
  const receiver = ts.isPropertyAccessExpression(node.expression) ? [call.at(node.expression.expression)] : [];
  const contained = [...receiver, ...args].flatMap(({ type }) => listTypeArguments(checker, type)).flatMap(listMembers);
  const read = (members: readonly ts.Type[]): Result[] => {
    const passed = args
      .map((argument) => ({
        argument,
        gives: isFunction(argument) ? listResultTypes(checker, argument.type) : listMembers(argument.type),
      }))
      .filter(({ gives }) => gives.length > 0 && gives.every((type) => members.includes(type)));
    const others = members.filter(
      (type) => contained.includes(type) || !passed.some(({ gives }) => gives.includes(type)),
    );
    return [
      ...passed.flatMap(({ argument }) => (isFunction(argument) ? readFunction(argument) : readValue(argument))),
      ...others.flatMap((type): Result[] => {
        const item = findItemType(checker, type);
        if (!item) return toResults(checker, node, type);
        return [{ kind: "list", at: node, items: [], rest: read(listMembers(item)), source: call }];
      }),
    ];
  };
  return read(types);
}

/** Drops the results that a test or a cast has ruled out. A cast that rules out all of them is not believed. */
function narrow(value: Value, found: Result[], typed: readonly Result[]): Result[] {
  if (!mayNarrow(value)) return found;
  const { checker } = value;
  const allows = (allowed: Result, one: Result): boolean => {
    if (allowed.kind === "unknown" || one.kind === "unknown") return true;
    if (allowed.kind === "name") return one.kind === "name" && one.name === allowed.name;
    if (allowed.kind !== "update" || one.kind === "update") return allowed.kind === one.kind;
    // `{}`, `object` and `void` swallow a Command.
    const isVoid = (allowed.type.flags & ts.TypeFlags.Void) !== 0;
    return isVoid || checker.isTypeAssignableTo(checker.getTypeAtLocation(one.at), allowed.type);
  };
  const kept = found.filter((one) => typed.some((allowed) => allows(allowed, one)));
  return kept.length > 0 ? kept : found;
}

/** Whether an expression's type may rightly be narrower than what it is made from. */
function mayNarrow({ checker, node, type }: Value): boolean {
  if (ts.isCallExpression(node)) {
    const declaration = checker.getResolvedSignature(node)?.declaration;
    return !hasBody(declaration) || declaration.typeParameters !== undefined;
  }
  const symbol = ts.isShorthandPropertyAssignment(node.parent)
    ? checker.getShorthandAssignmentValueSymbol(node.parent)
    : ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
  if (symbol) return checker.getTypeOfSymbol(symbol) !== type;
  return !ts.isConditionalExpression(node) && !ts.isParenthesizedExpression(node) && !ts.isAwaitExpression(node);
}

/** Lets a type stand in for the results that the source leaves unknown. */
function fillUnknown(found: Result[], typed: readonly Result[]): Result[] {
  if (!hasUnknown(found)) return found;
  return [...mapTargets(found, (one) => (one.kind === "unknown" ? [] : [one])), ...typed];
}

function hasUnknown(results: readonly Result[]): boolean {
  return flatten(results).some((one) => one.kind === "unknown" || (one.kind === "command" && hasUnknown(one.goto)));
}

function toUnknown({ at }: Result): Result {
  return { kind: "unknown", at };
}

import { ts } from "ts-morph";
import { findFunctions } from "../read/calls.js";
import { enterCall, findCallees } from "../read/origins.js";
import { type FunctionWithBody, hasBody, listParameters } from "../read/syntax.js";
import type { Value } from "../read/value.js";

/** A place at which a key of the state is read. */
export interface KeyRead {
  readonly key: string;
  readonly at: ts.Node;
}

/** The keys that a node or a router reads of the state, by itself or in the functions that it passes the state to. */
export function findKeyReads(value: Value): KeyRead[] {
  return findCallees(value).flatMap(({ fn, bound }) =>
    (fn.is(hasBody) ? [fn] : findFunctions(fn)).flatMap((code) =>
      findParameterReads(code, listParameters(code.node)[bound.length], new Set()),
    ),
  );
}

function findParameterReads(
  fn: Value<FunctionWithBody>,
  parameter: ts.ParameterDeclaration | undefined,
  seen: Set<ts.Node>,
): KeyRead[] {
  if (!parameter || seen.has(parameter)) return [];
  seen.add(parameter);
  if (!ts.isIdentifier(parameter.name)) return listDestructured(parameter.name);
  return fn
    .at(parameter)
    .findUses()
    .flatMap((use) => {
      const { parent } = use;
      if (ts.isPropertyAccessExpression(parent)) return toReads(parent.name);
      if (ts.isElementAccessExpression(parent) && ts.isStringLiteralLike(parent.argumentExpression))
        return toReads(parent.argumentExpression);
      if (ts.isVariableDeclaration(parent)) return listDestructured(parent.name);
      return (ts.isCallExpression(parent) ? (enterCall(fn.at(parent)) ?? []) : []).flatMap((callee) => {
        const given = listParameters(callee.node).find((one) => callee.at(one).argument?.node === use);
        return findParameterReads(callee, given, seen);
      });
    });
}

function listDestructured(pattern: ts.BindingName): KeyRead[] {
  const elements = ts.isObjectBindingPattern(pattern) ? pattern.elements : [];
  return elements.flatMap(({ dotDotDotToken, propertyName, name }) =>
    dotDotDotToken ? [] : toReads(propertyName ?? name),
  );
}

function toReads(at: ts.Node): KeyRead[] {
  return ts.isIdentifier(at) || ts.isStringLiteralLike(at) ? [{ key: at.text, at }] : [];
}

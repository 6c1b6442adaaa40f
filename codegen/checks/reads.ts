import { ts } from "ts-morph";
import type { Tracker } from "../read/origin.js";
import { type Code, findAll } from "../read/syntax.js";

/** A place at which a key of the state is read. */
export interface Read {
  readonly key: string;
  readonly at: ts.Node;
}

/** The keys that a function reads of one of its parameters, by itself or in the functions that it passes that to. */
export function readsOf(tracker: Tracker, code: Code | undefined, index = 0, seen = new Set<ts.Node>()): Read[] {
  const parameter = code?.parameters[index];
  if (!parameter || seen.has(parameter)) return [];
  seen.add(parameter);
  const { name } = parameter;
  if (!ts.isIdentifier(name)) return destructured(name);
  return findAll(code.body, ts.isIdentifier)
    .filter((use) => use.text === name.text && tracker.declarationOf(use) === parameter)
    .flatMap((use) => {
      const { parent } = use;
      if (ts.isPropertyAccessExpression(parent)) return named(parent.name);
      if (ts.isElementAccessExpression(parent) && ts.isStringLiteralLike(parent.argumentExpression))
        return named(parent.argumentExpression);
      if (ts.isVariableDeclaration(parent)) return destructured(parent.name);
      if (!ts.isCallExpression(parent)) return [];
      return readsOf(tracker, tracker.codeOf(parent.expression), parent.arguments.indexOf(use), seen);
    });
}

function destructured(pattern: ts.BindingName): Read[] {
  const elements = ts.isObjectBindingPattern(pattern) ? pattern.elements : [];
  return elements.flatMap(({ dotDotDotToken, propertyName, name }) =>
    dotDotDotToken ? [] : named(propertyName ?? name),
  );
}

function named(at: ts.Node): Read[] {
  return ts.isIdentifier(at) || ts.isStringLiteralLike(at) ? [{ key: at.text, at }] : [];
}

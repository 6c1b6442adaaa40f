import { ts } from "ts-morph";
import type { Tracker } from "./origin.js";
import { itemsOf, membersOf, textOf, textsOf } from "./types.js";

/** The names that a value may be, or holds as a list. `undefined` if only the run knows them. */
export function namesIn(tracker: Tracker, value: ts.Node): string[] | undefined {
  const { checker } = tracker;
  const list = tracker.find(value, ts.isArrayLiteralExpression);
  const names = list
    ? list.elements.map((item) => namesIn(tracker, ts.isSpreadElement(item) ? item.expression : item))
    : membersOf(checker.getTypeAtLocation(value)).map((type) => textsOf(checker, itemsOf(checker, type) ?? type));
  return names.every((some) => some !== undefined) ? names.flat() : undefined;
}

/** An object's values by key, in the order of its keys at run time. `undefined` if only the run knows the keys. */
export function entriesIn(tracker: Tracker, value: ts.Node): Map<string, ts.Node> | undefined {
  const literal = tracker.find(value, ts.isObjectLiteralExpression);
  const entries = literal ? literal.properties.flatMap((one) => written(tracker, one)) : declared(tracker, value);
  return entries.every((entry) => entry !== undefined)
    ? new Map(Object.entries(Object.fromEntries(entries)))
    : undefined;
}

/** One value of an object of options. */
export function optionIn(tracker: Tracker, options: ts.Node | undefined, name: string): ts.Node | undefined {
  return options && entriesIn(tracker, options)?.get(name);
}

type Entry = [string, ts.Node] | undefined;

function written(tracker: Tracker, property: ts.ObjectLiteralElementLike): Entry[] {
  if (ts.isSpreadAssignment(property)) return [...(entriesIn(tracker, property.expression) ?? [undefined])];
  const { name } = property;
  const key = ts.isComputedPropertyName(name)
    ? textOf(tracker.checker, tracker.checker.getTypeAtLocation(name.expression))
    : name.text;
  const value = ts.isPropertyAssignment(property)
    ? property.initializer
    : ts.isMethodDeclaration(property)
      ? property
      : name;
  return [key === undefined ? undefined : [key, value]];
}

function declared({ checker }: Tracker, value: ts.Node): Entry[] {
  const type = checker.getTypeAtLocation(value).getNonNullableType();
  if (type.getStringIndexType() || type.flags & ts.TypeFlags.Any) return [undefined];
  return type.getProperties().map(({ name, valueDeclaration }) => valueDeclaration && [name, valueDeclaration]);
}

import { ts } from "ts-morph";
import { findNearest } from "./origins.js";
import { getPropertyValue } from "./syntax.js";
import { toLiteral } from "./types.js";
import type { Value } from "./value.js";

/** A key with its value, or `undefined` where only the run knows the key. */
type Entry = [string, Value] | undefined;

/** An object's values by key, in the order of its keys at run time. `undefined` if only the run knows the keys. */
export function readEntries(object: Value): Map<string, Value> | undefined {
  const entries = listEntries(object);
  return entries.every((entry) => entry !== undefined)
    ? new Map(Object.entries(Object.fromEntries(entries)))
    : undefined;
}

/** Those options of an object that can be seen. */
export function readOptions(object: Value | undefined): Map<string, Value> {
  return new Map(object && listEntries(object).filter((entry) => entry !== undefined));
}

function listEntries(object: Value): Entry[] {
  const literal = findNearest(object, ts.isObjectLiteralExpression);
  return literal ? literal.node.properties.flatMap((one) => readProperty(literal.at(one))) : listDeclared(object);
}

function readProperty(property: Value<ts.ObjectLiteralElementLike>): Entry[] {
  const { node, checker } = property;
  if (ts.isSpreadAssignment(node)) return listEntries(property.at(node.expression));
  const { name } = node;
  const key = ts.isComputedPropertyName(name) ? toLiteral(checker, property.at(name.expression).type) : name.text;
  return [key === undefined ? undefined : [key, property.at(getPropertyValue(node))]];
}

function listDeclared(object: Value): Entry[] {
  const type = object.type.getNonNullableType();
  if (type.getStringIndexType() || type.flags & ts.TypeFlags.Any) return [undefined];
  return type
    .getProperties()
    .map(({ name, valueDeclaration }) => valueDeclaration && [name, object.at(valueDeclaration)]);
}

import { ts } from "ts-morph";
import { isVague, listMembers, toLiteral } from "../../../codegen/read/types.js";
import type { FormSchema } from "../protocol.js";

/** Types may be recursive or huge, and a form shows only an example of what lies within a field. */
const [MAX_DEPTH, MAX_PARTS] = [4, 200];

/** What a form asks for, given a type. */
export function describeType(checker: ts.TypeChecker, type: ts.Type): FormSchema {
  return new TypeReader(checker).read(type, 0);
}

class TypeReader {
  /** How many more types may be read for the present field. */
  private left = MAX_PARTS;

  constructor(private readonly checker: ts.TypeChecker) {}

  read(type: ts.Type, depth: number): FormSchema {
    if (depth <= 1) this.left = MAX_PARTS;
    if (depth > MAX_DEPTH || this.left-- <= 0) return {};
    // In place of a reducer's update, a caller may pass an Overwrite.
    const options = listMembers(type)
      .filter((one) => !(one.flags & ts.TypeFlags.VoidLike) && !one.getProperty("~overwrite"))
      .map((one) => this.readMember(one, depth));
    if (options.length === 2 && options.every((one) => typeof one.const === "boolean")) return { type: "boolean" };
    return options.length > 1 ? { anyOf: options } : (options[0] ?? {});
  }

  private readMember(type: ts.Type, depth: number): FormSchema {
    const [{ checker }, { flags }] = [this, type];
    if (isVague(type) || isFunction(type)) return {};
    if (type.isStringLiteral() || type.isNumberLiteral()) return { const: type.value };
    if (flags & ts.TypeFlags.BooleanLiteral) return { const: toLiteral(checker, type) === "true" };
    if (flags & ts.TypeFlags.Null) return { type: "null" };
    if (flags & ts.TypeFlags.StringLike) return { type: "string" };
    if (flags & ts.TypeFlags.NumberLike) return { type: "number" };
    if (flags & ts.TypeFlags.BigIntLike) return { "x-type": "bigint" };
    if (type.getSymbol()?.name === "Date") return { "x-type": "date" };
    // A branded string or number.
    const primitive = type.isIntersection() && type.types.find((part) => !(part.flags & ts.TypeFlags.Object));
    if (primitive) return this.readMember(primitive, depth);
    if (checker.isTupleType(type)) return { type: "array" };
    // A frozen list is an interface that extends an array.
    const item = checker.isArrayLikeType(type) ? type.getNumberIndexType() : undefined;
    return item ? { type: "array", items: this.read(item, depth + 1) } : this.readObject(type, depth);
  }

  private readObject(type: ts.Type, depth: number): FormSchema {
    const { checker } = this;
    const all = checker.getPropertiesOfType(type).map((one) => [one.name, checker.getTypeOfSymbol(one)] as const);
    // Nobody can type a function, so it gets no field. A value with methods, such as a Map, is written as it is stored.
    const data = all.filter(([, part]) => !isFunction(part));
    if (depth > 0 && data.length < all.length) return {};
    if (type.getStringIndexType()) return { type: "object" };
    const properties = Object.fromEntries(data.map(([name, part]) => [name, this.read(part, depth + 1)]));
    const required = data.flatMap(([name, part]) => (isOptional(type.getProperty(name), part) ? [] : [name]));
    return all.length > 0 ? { type: "object", properties, required } : {};
  }
}

function isOptional(property: ts.Symbol | undefined, type: ts.Type): boolean {
  const mayBeAbsent = (one: ts.Type): boolean => isVague(one) || (one.flags & ts.TypeFlags.VoidLike) !== 0;
  return ((property?.flags ?? 0) & ts.SymbolFlags.Optional) !== 0 || listMembers(type).some(mayBeAbsent);
}

function isFunction(type: ts.Type): boolean {
  return type.getNonNullableType().getCallSignatures().length > 0;
}

import { ts } from "ts-morph";

/** The members of a union, without any `NoInfer` around them. `never` has none. */
export function membersOf(type: ts.Type | undefined): readonly ts.Type[] {
  if (!type || type.flags & ts.TypeFlags.Never) return [];
  if (type.flags & ts.TypeFlags.Substitution) return membersOf((type as ts.SubstitutionType).baseType);
  return type.isUnion() ? type.types.flatMap(membersOf) : [type];
}

/** The type at the end of a path of properties. */
export function partOf(checker: ts.TypeChecker, type: ts.Type | undefined, ...path: string[]): ts.Type | undefined {
  return path.reduce((outer, name) => {
    const property = outer && checker.getPropertyOfType(outer, name);
    return property && checker.getTypeOfSymbol(property);
  }, type);
}

/** A literal type as the run spells it: a string, an enum member's value, a number or a boolean. */
export function textOf(checker: ts.TypeChecker, type: ts.Type | undefined): string | undefined {
  if (type?.isStringLiteral() || type?.isNumberLiteral()) return String(type.value);
  return type && type.flags & ts.TypeFlags.BooleanLiteral ? checker.typeToString(type) : undefined;
}

/** The texts of a union of literals, or `undefined` if any member is less exact. */
export function textsOf(checker: ts.TypeChecker, type: ts.Type | undefined): string[] | undefined {
  const texts = membersOf(type).map((member) => textOf(checker, member));
  return texts.every((text) => text !== undefined) ? texts : undefined;
}

/** The type of a list's items, or `undefined` for anything but a list. */
export function itemsOf(checker: ts.TypeChecker, type: ts.Type): ts.Type | undefined {
  return checker.isArrayType(type) || checker.isTupleType(type) ? type.getNumberIndexType() : undefined;
}

/** Whether a type says nothing of its values: `any`, `unknown`, or one that depends on a type parameter. */
export function isVague(type: ts.Type): boolean {
  return (type.flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown | ts.TypeFlags.Instantiable)) !== 0;
}

import { ts } from "ts-morph";

/** The members of a union, without any `NoInfer` around them. `never` has none. */
export function listMembers(type: ts.Type | undefined): readonly ts.Type[] {
  if (!type || type.flags & ts.TypeFlags.Never) return [];
  if (isSubstitution(type)) return listMembers(type.baseType);
  return type.isUnion() ? type.types.flatMap(listMembers) : [type];
}

function isSubstitution(type: ts.Type): type is ts.SubstitutionType {
  return (type.flags & ts.TypeFlags.Substitution) !== 0;
}

/** The type arguments of a generic class or interface. */
export function listTypeArguments(checker: ts.TypeChecker, type: ts.Type): readonly ts.Type[] {
  return isReference(type) ? checker.getTypeArguments(type) : [];
}

function isReference(type: ts.Type): type is ts.TypeReference {
  return (type.flags & ts.TypeFlags.Object) !== 0 && "target" in type;
}

/** The type at the end of a path of properties. */
export function findPropertyType(
  checker: ts.TypeChecker,
  type: ts.Type | undefined,
  ...path: string[]
): ts.Type | undefined {
  return path.reduce((outer, name) => {
    const property = outer && checker.getPropertyOfType(outer, name);
    return property && checker.getTypeOfSymbol(property);
  }, type);
}

/** A literal type as the run spells it: a string, an enum member's value, a number or a boolean. */
export function toLiteral(checker: ts.TypeChecker, type: ts.Type | undefined): string | undefined {
  if (type?.isStringLiteral() || type?.isNumberLiteral()) return String(type.value);
  return type && type.flags & ts.TypeFlags.BooleanLiteral ? checker.typeToString(type) : undefined;
}

/** The texts of a union of literals, or `undefined` if any member is less exact. */
export function toLiterals(checker: ts.TypeChecker, type: ts.Type | undefined): string[] | undefined {
  const texts = listMembers(type).map((member) => toLiteral(checker, member));
  return texts.every((text) => text !== undefined) ? texts : undefined;
}

/** The type of a list's items, or `undefined` for anything but a list. */
export function findItemType(checker: ts.TypeChecker, type: ts.Type): ts.Type | undefined {
  return checker.isArrayType(type) || checker.isTupleType(type) ? type.getNumberIndexType() : undefined;
}

/** The members of what a function returns, once awaited. `any` for a type that is no function. */
export function listResultTypes(checker: ts.TypeChecker, fn: ts.Type): ts.Type[] {
  const signatures = listMembers(fn.getNonNullableType()).map((member) => member.getCallSignatures()[0]);
  const types = signatures.map((signature) => signature?.getReturnType() ?? checker.getAnyType());
  return types.flatMap((type) => listMembers(checker.getAwaitedType(type) ?? type));
}

/** Whether a type says nothing of its values: `any`, `unknown`, or one that depends on a type parameter. */
export function isVague(type: ts.Type): boolean {
  if (type.isIntersection()) return type.types.some(isVague);
  return (type.flags & (ts.TypeFlags.Any | ts.TypeFlags.Unknown | ts.TypeFlags.Instantiable)) !== 0;
}

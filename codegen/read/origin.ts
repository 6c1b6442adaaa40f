import { ts } from "ts-morph";
import { type Code, inside, isCode, returnsOf } from "./syntax.js";

/** Follows values back to where they are made: through variables, imports, properties and functions with one `return`. */
export class Tracker {
  /** The arguments of the calls that have been followed. */
  private readonly given = new Map<ts.Node, ts.Expression | undefined>();

  constructor(readonly checker: ts.TypeChecker) {}

  /** Each place that a value comes through, from this one back. */
  *trail(start: ts.Node): Generator<ts.Node> {
    const seen = new Set([start]);
    for (const node of seen) {
      yield node;
      const next = this.previous(node);
      if (next) seen.add(next);
    }
  }

  /** The nearest place on a value's trail that passes a test. */
  find<T extends ts.Node>(start: ts.Node | undefined, test: (node: ts.Node) => node is T): T | undefined {
    if (start) for (const node of this.trail(start)) if (test(node)) return node;
    return undefined;
  }

  /** The code of a function, however it is referred to. */
  codeOf(value: ts.Node | undefined): Code | undefined {
    return this.find(value, isCode);
  }

  /** What a name refers to, through any imports and exports. */
  declarationOf(name: ts.Node): ts.Declaration | undefined {
    const symbol = ts.isShorthandPropertyAssignment(name.parent)
      ? this.checker.getShorthandAssignmentValueSymbol(name.parent)
      : this.checker.getSymbolAtLocation(name);
    const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
    return target?.declarations?.find(isCode) ?? target?.valueDeclaration;
  }

  private previous(node: ts.Node): ts.Node | undefined {
    if (ts.isIdentifier(node) || ts.isPropertyAccessExpression(node)) return this.declarationOf(node);
    if (ts.isCallExpression(node)) return this.resultOf(node);
    if (ts.isParameter(node)) return this.given.get(node);
    if (ts.isShorthandPropertyAssignment(node)) return node.name;
    if (ts.isExportAssignment(node)) return node.expression;
    if (ts.isBindingElement(node))
      return this.checker.getTypeAtLocation(node.parent).getProperty((node.propertyName ?? node.name).getText())
        ?.valueDeclaration;
    return ts.hasOnlyExpressionInitializer(node) ? node.initializer : inside(node);
  }

  private resultOf(call: ts.CallExpression): ts.Node | undefined {
    if (this.given.has(call)) return undefined;
    // Marks the call while its function is looked for, which may lead back here.
    this.given.set(call, undefined);
    const code = this.codeOf(call.expression);
    this.given.delete(call);
    const results = code ? returnsOf(code) : [];
    for (const [index, parameter] of code?.parameters.entries() ?? []) this.given.set(parameter, call.arguments[index]);
    return results.length === 1 ? results[0] : undefined;
  }
}

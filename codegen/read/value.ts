import { ts } from "ts-morph";
import { type FunctionWithBody, findAll, findContainer, hasBody, listParameters } from "./syntax.js";

/** The argument that each parameter was given, in the calls that have been followed. */
type Bindings = ReadonlyMap<ts.Node, Value>;

/** A variable that has been followed, or a function that has been entered. */
interface Visit {
  readonly node: ts.Node;
  readonly bindings: Bindings;
}

/** How a value was reached. */
interface ValueContext {
  readonly bindings: Bindings;
  readonly path: readonly Visit[];
  /** How many more calls may be entered, by all the values that share it. */
  readonly budget?: { calls: number };
}

/** A wrapper may be put around itself. A function that is entered more often than this is taken to be recursive. */
const MAX_ENTRIES = 2;
/** The ways through functions that return each other's results, as a parser's do, are too many to follow them all. */
const MAX_CALLS = 500;

/**
 * A piece of source, with the arguments of the calls through which it was reached. Those tell two uses of one function
 * apart. Here, both nodes are the same arrow function, but in one `fn` stands for `plan`, and in the other for `write`:
 *
 *     const logged = (fn) => (s) => fn(s);
 *     builder.addNode("plan", logged(plan)).addNode("write", logged(write));
 */
export class Value<T extends ts.Node = ts.Node> {
  constructor(
    readonly program: ts.Program,
    readonly node: T,
    private readonly context: ValueContext = { bindings: new Map(), path: [] },
    /** It is not to be followed any further. */
    readonly isOpaque = false,
  ) {}

  get checker(): ts.TypeChecker {
    return this.program.getTypeChecker();
  }

  get type(): ts.Type {
    return this.checker.getTypeAtLocation(this.node);
  }

  /** For a parameter, what it was given. */
  get argument(): Value | undefined {
    return this.context.bindings.get(this.node);
  }

  /** Whether this variable was reached through itself. */
  get isCircular(): boolean {
    return this.context.path.some(({ node, bindings }) => node === this.node && bindings === this.context.bindings);
  }

  /** Whether its source is of a kind. */
  is<U extends ts.Node>(test: (node: ts.Node) => node is U): this is Value<U> {
    return test(this.node);
  }

  /** The same expression, as something that only its type tells of. */
  toOpaque(): Value<T> {
    return new Value(this.program, this.node, this.context, true);
  }

  /** The same value, from which only so many calls are entered. Any further one counts as out of sight. */
  limitCalls(): Value<T> {
    return new Value(this.program, this.node, { ...this.context, budget: { calls: MAX_CALLS } }, this.isOpaque);
  }

  /** Another piece of source, under the same arguments. */
  at<U extends ts.Node>(node: U): Value<U> {
    return new Value(this.program, node, this.context);
  }

  /** What this variable is set to. */
  follow(node: ts.Node): Value {
    const { bindings, path } = this.context;
    return new Value(this.program, node, { ...this.context, path: [...path, { node: this.node, bindings }] });
  }

  /** A function as it runs for this call. `undefined` if its code is out of sight, or if it is recursive. */
  enter(fn: Value, args: readonly Value[]): Value<FunctionWithBody> | undefined {
    const { path, budget } = this.context;
    if (!fn.is(hasBody) || path.filter(({ node }) => node === fn.node).length >= MAX_ENTRIES) return undefined;
    if (budget && budget.calls-- <= 0) return undefined;
    const bindings = new Map(fn.context.bindings);
    const entered = new Value(this.program, fn.node, {
      ...this.context,
      bindings,
      path: [...path, { node: fn.node, bindings }],
    });
    const spread = args.findIndex(({ node }) => ts.isSpreadElement(node));
    for (const [index, parameter] of listParameters(fn.node).entries()) {
      const isKnown = !parameter.dotDotDotToken && (spread < 0 || index < spread);
      const argument = args[index] ?? (parameter.initializer && entered.at(parameter.initializer));
      if (isKnown && argument) bindings.set(parameter, argument);
      else bindings.delete(parameter);
    }
    return entered;
  }

  /** What this name refers to, through any imports and exports. */
  findDeclaration(): ts.Declaration | undefined {
    const { checker, node } = this;
    const symbol = ts.isShorthandPropertyAssignment(node.parent)
      ? checker.getShorthandAssignmentValueSymbol(node.parent)
      : checker.getSymbolAtLocation(node);
    const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    return target?.declarations?.find(hasBody) ?? target?.valueDeclaration;
  }

  /** The places at which this variable or parameter is named, in its own function or file. */
  findUses(this: Value<ts.VariableDeclaration | ts.ParameterDeclaration>): ts.Identifier[] {
    const { name } = this.node;
    if (!ts.isIdentifier(name)) return [];
    return findAll(findContainer(this.node), ts.isIdentifier).filter(
      (use) => use !== name && use.text === name.text && this.at(use).findDeclaration() === this.node,
    );
  }
}

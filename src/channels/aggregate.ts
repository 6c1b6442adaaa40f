import type { Literal } from "../../types/util/literal.js";
import { brand } from "../core/brand.js";
import { canonicalize } from "../core/canonical.js";
import { checkOption, describeType, InvalidUpdateError } from "../core/errors.js";
import { concatFrozen, deepFreeze, isConstant, isPlainObject } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import { unshare } from "../core/unshare.js";
import { BaseChannel, clone } from "./base.js";

/** Folds each write into its value with a function, so that many nodes can write in one step. Made by {@link reducer}. */
export class BinaryOperatorAggregate<Value, Update = Value> extends BaseChannel<Value, Update> {
  override readonly "~kind" = "reducer";
  private value: Value | undefined = undefined;
  private started = false;

  constructor(
    /** Gives the new value. It must not change its arguments, which are frozen. */
    readonly reduce: (value: Value, update: Update) => Value,
    /** Makes the value that the first write is folded into. */
    readonly initial: () => Value,
  ) {
    super();
  }

  update(writes: readonly (Update | Overwrite<Value>)[]): boolean {
    const updates: Update[] = [];
    let overwrite: Overwrite<Value> | undefined;
    for (const write of writes) {
      if (write instanceof Overwrite) {
        if (overwrite)
          throw new InvalidUpdateError("A key takes one Overwrite per step. Let only one node write it.", {
            code: "INVALID_CONCURRENT_GRAPH_UPDATE",
          });
        overwrite = write;
      } else if (write !== undefined) {
        updates.push(write);
      }
    }
    if (!overwrite && updates.length === 0) return false;
    this.set(overwrite ? overwrite.value : this.fold(this.get(), updates));
    return true;
  }

  get(): Value {
    if (!this.started) this.set(this.initial());
    return this.value as Value;
  }

  override isAvailable(): boolean {
    return true;
  }

  checkpoint(): Value {
    return this.get();
  }

  fromCheckpoint(checkpoint?: Value): this {
    const copy = clone(this);
    copy.set(checkpoint === undefined ? unshare(deepFreeze(this.initial())) : checkpoint);
    return copy;
  }

  override copy(): this {
    return clone(this);
  }

  override equals(other: object): boolean {
    return super.equals(other) && other instanceof BinaryOperatorAggregate && other.reduce === this.reduce;
  }

  /** Folds all of a step's writes. A subclass may do that in one pass. */
  protected fold(value: Value, updates: readonly Update[]): Value {
    // A router's preview and the step itself both fold from this value, so each gets its own Maps and Sets.
    let folded = unshare(value);
    const fields = describeInstanceFields(value);
    for (const update of updates) folded = this.reduce(folded, update);
    if (fields === describeInstanceFields(value)) return folded;
    throw new InvalidUpdateError(`Its reducer changed ${describeType(value)} in place. Return a new one.`);
  }

  private set(value: Value): void {
    this.value = deepFreeze(value);
    this.started = true;
  }
}
brand(BinaryOperatorAggregate, "BinaryOperatorAggregate");

/** Appends the items of each write. Made by {@link list}. */
export class ListValue<T> extends BinaryOperatorAggregate<readonly T[], readonly T[]> {
  constructor() {
    super(concatItems, () => []);
  }

  override update(writes: readonly (readonly T[] | Overwrite<readonly T[]>)[]): boolean {
    for (const write of writes) if (write instanceof Overwrite && write.value !== undefined) checkList(write.value);
    return super.update(writes);
  }

  protected override fold(items: readonly T[], updates: readonly (readonly T[])[]): readonly T[] {
    return joinLists(items, updates);
  }
}
brand(ListValue, "ListValue");

/** An instance can be neither frozen nor copied, so its fields are compared. */
function describeInstanceFields(value: unknown): string | undefined {
  const isInstance = typeof value === "object" && !isConstant(value) && !isPlainObject(value) && !Array.isArray(value);
  return isInstance && !ArrayBuffer.isView(value) ? canonicalize({ ...value }) : undefined;
}

function concatItems<T>(items: readonly T[], more: readonly T[]): readonly T[] {
  return joinLists(items, [more]);
}

/** Appends writes that must each be a list. */
export function joinLists<T>(items: readonly T[], writes: readonly unknown[]): readonly T[] {
  return concatFrozen(items, writes.map(checkList<T>));
}

function checkList<T>(write: unknown): readonly T[] {
  if (Array.isArray(write)) return write;
  throw new InvalidUpdateError(`It takes a list of items, not ${describeType(write)}.`);
}

/**
 * A key that folds each write into its value. `new Overwrite(value)` goes around the function.
 *
 * @example
 * const state = { total: reducer((sum: number, amount: number) => sum + amount, () => 0) };
 */
export function reducer<Value, Update = Value, const Next extends Literal = never, First extends Value = Value>(
  // `Next` accepts nothing that `Value` would not. It only keeps the literals in what `reduce` returns.
  reduce: (value: Value, update: Update) => NoInfer<Value> | (Next & NoInfer<Value>),
  initial: Initial<Value, First>,
): BinaryOperatorAggregate<Value, Update>;
export function reducer(
  reduce: (value: unknown, update: unknown) => unknown,
  initial: () => unknown,
): BinaryOperatorAggregate<unknown> {
  const areFunctions = typeof reduce === "function" && typeof initial === "function";
  checkOption("The arguments of reducer", null, areFunctions, "two functions, as in reducer((a, b) => a + b, () => 0)");
  return new BinaryOperatorAggregate(reduce, initial);
}

/**
 * In a union of two type parameters each is inferred last, so an annotation on `reduce` beats a bare `{}` or `null`.
 * The condition makes tsc apply that annotation first, which keeps the literals in what this returns.
 */
type Initial<Value, First> = [Value] extends [unknown] ? () => Value | First : never;

/** A list that starts empty. Nodes write the items to append, or `new Overwrite([...])` to replace them all. */
export function list<T>(): ListValue<T> {
  return new ListValue();
}

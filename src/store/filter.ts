import { canonicalize } from "../core/canonical.js";
import { checkChoice, checkOption, GraphError } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { compareCodePoints } from "../core/order.js";
import { isInstance } from "../core/realm.js";

type Predicate = (value: unknown) => boolean;

const OPERATORS: Record<string, (wanted: unknown) => Predicate> = {
  $eq: (wanted) => createMembershipTest([wanted]),
  $ne: (wanted) => createMembershipTest([wanted], false),
  $in: (wanted) => createMembershipTest(parseChoices(wanted)),
  $nin: (wanted) => createMembershipTest(parseChoices(wanted), false),
  $gt: (wanted) => (value) => compare(value, wanted) > 0,
  $gte: (wanted) => (value) => compare(value, wanted) >= 0,
  $lt: (wanted) => (value) => compare(value, wanted) < 0,
  $lte: (wanted) => (value) => compare(value, wanted) <= 0,
};

/** The test that a filter stands for. Adds to `substrings` some texts that the JSON of every match must hold. */
export function compileFilter(filter: unknown, substrings: string[]): Predicate {
  if (!isPlainObject(filter)) {
    if (typeof filter === "string") substrings.push(JSON.stringify(filter));
    return createMembershipTest([filter]);
  }
  const tests = Object.entries(filter).map(([key, wanted]): Predicate => {
    // Neither ignoring it nor matching items without the field is safe, if it stands for a user's id.
    checkOption(`The filter's '${key}'`, filter, wanted !== undefined, "a value, and not undefined");
    if (key[0] === "$") checkChoice("A filter's operator", key, Object.keys(OPERATORS));
    const operator = key[0] === "$" && OPERATORS[key];
    if (operator) return operator(wanted);
    const test = compileFilter(wanted, substrings);
    return (value) => test(isPlainObject(value) && Object.hasOwn(value, key) ? value[key] : undefined);
  });
  return (value) => tests.every((test) => test(value));
}

function parseChoices(wanted: unknown): readonly unknown[] {
  if (!Array.isArray(wanted)) throw new GraphError("INVALID_OPTION", "What $in or $nin takes must be a list.");
  return wanted;
}

function createMembershipTest(choices: readonly unknown[], found = true): Predicate {
  const texts = new Set(choices.map((choice) => canonicalize(choice)));
  return (value) => texts.has(canonicalize(value)) === found;
}

/** `NaN` for values that have no order between them, which fails every comparison. */
function compare(a: unknown, b: unknown): number {
  if (typeof a === "string" && typeof b === "string") return compareCodePoints(a, b);
  if (isInstance(a, Date) && isInstance(b, Date)) return +a - +b;
  if (!isNumeric(a) || !isNumeric(b)) return Number.NaN;
  return a < b ? -1 : a > b ? 1 : a <= b ? 0 : Number.NaN;
}

function isNumeric(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

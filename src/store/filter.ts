import { checkChoice, checkOption } from "../core/errors.js";
import { canonicalize } from "../core/fingerprint.js";
import { isPlainObject } from "../core/freeze.js";
import { compareCodePoints } from "../core/order.js";

type Test = (value: unknown) => boolean;

const OPERATORS: Record<string, (wanted: unknown) => Test> = {
  $eq: (wanted) => among([wanted]),
  $ne: (wanted) => among([wanted], false),
  $in: (wanted) => among(wanted),
  $nin: (wanted) => among(wanted, false),
  $gt: (wanted) => (value) => compare(value, wanted) > 0,
  $gte: (wanted) => (value) => compare(value, wanted) >= 0,
  $lt: (wanted) => (value) => compare(value, wanted) < 0,
  $lte: (wanted) => (value) => compare(value, wanted) <= 0,
};

/** The test that a filter stands for. Adds to `needles` some texts that the JSON of every match must hold. */
export function testOf(filter: unknown, needles: string[]): Test {
  if (!isPlainObject(filter)) {
    if (typeof filter === "string") needles.push(JSON.stringify(filter));
    return among([filter]);
  }
  const tests = Object.entries(filter).map(([key, wanted]): Test => {
    // Neither ignoring it nor matching items without the field is safe, if it stands for a user's id.
    checkOption(`The filter's '${key}'`, filter, wanted !== undefined, "a value, and not undefined");
    if (key[0] === "$") {
      checkChoice("A filter's operator", key, Object.keys(OPERATORS));
      return OPERATORS[key]!(wanted);
    }
    const test = testOf(wanted, needles);
    return (value) => test(isPlainObject(value) && Object.hasOwn(value, key) ? value[key] : undefined);
  });
  return (value) => tests.every((test) => test(value));
}

function among(choices: unknown, found = true): Test {
  checkOption("What $in or $nin takes", choices ?? null, Array.isArray(choices), "a list");
  const texts = new Set((choices as unknown[]).map((choice) => canonicalize(choice)));
  return (value) => texts.has(canonicalize(value)) === found;
}

/** `NaN` for values that have no order between them, which fails every comparison. */
function compare(a: unknown, b: unknown): number {
  if (typeof a === "string" && typeof b === "string") return compareCodePoints(a, b);
  if (a instanceof Date && b instanceof Date) return +a - +b;
  const [x, y] = [a, b].map((one) => (typeof one === "number" || typeof one === "bigint" ? one : Number.NaN));
  return x! < y! ? -1 : x! > y! ? 1 : x! <= y! ? 0 : Number.NaN;
}

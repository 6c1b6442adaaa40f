import assert from "node:assert/strict";
import type { MaybePromise } from "../core/promise.js";

/** One check of a conformance suite. `run` rejects if the back end fails it. */
export interface Check {
  readonly name: string;
  run(): Promise<void>;
}

/** Checks by name, each of which takes a subject that is new and empty. */
export type Checks<Subject> = Record<string, (subject: Subject) => Promise<void>>;

/** Gives each check its own subject, and closes that afterwards. */
export function createSuite<Subject extends { close(): Promise<void> }>(
  checks: Checks<Subject>,
  open: () => MaybePromise<Subject>,
): Check[] {
  return Object.entries(checks).map(([name, check]) => ({
    name,
    async run() {
      const subject = await open();
      await check(subject).finally(() => subject.close());
    },
  }));
}

/** Tries until something gives a result, since a back end's clock is not ours to set. */
export async function eventually<T>(attempt: () => MaybePromise<T | undefined | false>): Promise<T> {
  for (const deadline = Date.now() + 20_000; Date.now() < deadline; ) {
    const result = await attempt();
    if (result) return result;
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  throw new Error(`This did not come true in 20 seconds: ${attempt}`);
}

/** A value that must be there. */
export function assertDefined<T>(value: T | undefined): T {
  assert(value !== undefined, "Something that should be there is missing.");
  return value;
}

/** All that an async iterable gives. */
export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Texts that SQL, patterns, collations or encodings tend to get wrong, in code-point order. */
export const AWKWARD_TEXTS = [
  " ",
  '"',
  "$1",
  "%",
  "'; --",
  "1",
  "1.0",
  "A",
  "NULL",
  "\\",
  "_",
  "__proto__",
  "a",
  "a ",
  "e\u0301",
  "{a,b}",
  "é",
  "\uffff",
  "😀",
];

/** A value with all that JSON, or a database's own JSON type, would change. */
export const createAwkwardValue = () => ({
  z: [undefined, null, Number.NaN, -0, -Infinity, 1e308, 2n ** 70n],
  a: ["\0", "\ud800", "\\u0000", "😀\r\n"],
  objects: [
    new Date(5),
    new Map([[{ key: 1 }, new Set([1n])]]),
    new URL("https://example.com/?q=1"),
    Uint8Array.of(0, 255),
  ],
  tagged: { $Date: [0] },
  own: JSON.parse('{ "__proto__": { "admin": true } }'),
});

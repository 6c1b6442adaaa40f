import fc from "fast-check";
import { expect, test } from "vitest";
import { ChangeTracker } from "../../src/durable/delta/change-tracker.js";
import { Draft } from "../../src/durable/delta/draft.js";

const [A, B] = ["abcdefghij".repeat(30), "0123456789😀".repeat(9)];
const KEYS = ["values", "values", "tasks", "a", "b", "1", "0", "constructor"];
const wide = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`key${index}`, `value of ${index}`]));
const FRESH = [
  0,
  1,
  null,
  "",
  A,
  B,
  A + B,
  [],
  {},
  [A, 1, 1, B],
  { values: { a: [A] }, tasks: [] },
  wide,
  [{ a: A }, { a: B }],
];

/** Every part of a tree, with its path. */
function partsOf(tree: any, path: any[] = []): [any[], any][] {
  const keys = typeof tree !== "object" || !tree ? [] : Array.isArray(tree) ? [...tree.keys()] : Object.keys(tree);
  return [[path, tree], ...keys.flatMap((key) => partsOf(tree[key], [...path, key]))];
}

/** A tree like another: with a part added, dropped, moved or changed, where the new parts often repeat the document's. */
function varied(tree: any, pool: any[], next: (below: number) => number): any {
  const other = () =>
    next(2) ? FRESH[next(FRESH.length)] : next(2) ? pool[next(pool.length)] : structuredClone(pool[next(pool.length)]);
  if (next(8) === 0 || tree === null || typeof tree === "number") return other();
  if (typeof tree === "string")
    return tree.slice(next(2) * next(40), tree.length - next(2) * next(40)) + ["", "x", B][next(3)];
  const list: any[] = Array.isArray(tree) ? [...tree] : Object.entries(tree);
  const [item, put] = Array.isArray(tree)
    ? [(one: any) => one, (value: any) => value]
    : [(one: any) => one[1], (value: any, old?: any) => [old?.[0] ?? KEYS[next(KEYS.length)], value]];
  for (let changes = 1 + next(3); changes > 0; changes--) {
    const [at, kind] = [next(list.length + 1), next(6)];
    if (kind === 0) list.splice(at, 1);
    else if (kind === 1) list.push(...list.splice(at, 1));
    else if (kind === 2) list.push(put(next(2) ? other() : varied(other(), pool, next)));
    else if (kind === 3 || at === list.length) list.splice(at, 0, put(other()));
    else list[at] = put(varied(item(list[at]), pool, next), list[at]);
  }
  return Array.isArray(tree) ? list : Object.fromEntries(list);
}

test("the stored edits rebuild every document exactly, and change none that was handed out", () => {
  const kinds = new Set<string>();
  const sorted = (document: any) => JSON.stringify(Object.entries(document).sort(([a], [b]) => (a < b ? -1 : 1)));
  const replayed = (draft: Draft, edits: unknown) => {
    for (const edit of JSON.parse(JSON.stringify(edits))) {
      kinds.add(edit[0]);
      draft.apply(edit);
    }
    return draft.get([]);
  };
  fc.assert(
    fc.property(fc.infiniteStream(fc.noBias(fc.nat())), (numbers) => {
      const next = (below: number) => numbers.next().value % below;
      const start = { values: { a: [A, B], b: wide, text: A }, tasks: [{ values: { a: [B, A] }, tasks: [] }] };
      const [tracker, reader, handed] = [
        new ChangeTracker(start),
        new Draft(structuredClone(start)),
        [] as [unknown, string][],
      ];
      for (let step = 0; step < 12; step++) {
        const parts = partsOf(structuredClone(tracker.draft.get([])));
        const pool = Array.from({ length: 4 }, () => tracker.draft.share(parts[next(parts.length)]![0]));
        const path = parts[next(2) ? next(parts.length) : next(Math.min(3, parts.length))]![0];
        const old = tracker.draft.share(path);
        const tree = varied(old, pool, next);
        if (JSON.stringify(tree).length > 20_000 || (path.length === 0 && tree?.constructor !== Object)) continue;
        if (Array.isArray(old) && next(3) === 0) tracker.edit(["append", path, [tree]]);
        else if (path.length > 0 && next(4) === 0) tracker.edit(["set", path, tree]);
        else tracker.put(path, tree);
        expect(sorted(replayed(reader, tracker.patches.splice(0)))).toBe(sorted(tracker.draft.get([])));
        for (const draft of next(3) ? [] : [reader, tracker.draft])
          handed.push([draft.share(), JSON.stringify(draft.get([]))]);
      }
      const end: any = tracker.draft.share();
      expect(JSON.stringify(replayed(new Draft({}), ChangeTracker.createFullPatches(end)))).toBe(JSON.stringify(end));
      expect(sorted(replayed(new Draft(start), ChangeTracker.diffDocuments(start, end)))).toBe(sorted(end));
      for (const [document, text] of handed) expect(JSON.stringify(document)).toBe(text);
    }),
    { seed: 4, numRuns: Number(process.env.RUNS ?? 500) },
  );
  expect([...kinds].sort()).toEqual(["append", "copy", "delete", "order", "rebuild", "set"]);
});

import { describeType, GraphError, quoteNames } from "./errors.js";

/** The end of a message about an unknown name: the name that was probably meant, or else the known ones. */
export function suggestName(typo: string, known: Iterable<string>): string {
  const names = [...known];
  const nearest = findNearestName(typo, names);
  if (nearest !== undefined) return ` Did you mean '${nearest}'?`;
  return names.length > 0 ? ` Known: ${quoteNames(names)}.` : "";
}

/** The name that was probably meant, if one is near enough. */
export function findNearestName(typo: string, names: Iterable<string>): string | undefined {
  let nearest: string | undefined;
  let least = Math.max(2, Math.min(typo.length, 24) / 3) + 0.1;
  for (const name of names) {
    if (Math.abs(name.length - typo.length) >= least) continue;
    const edits = measureEditDistance(typo.toLowerCase(), name.toLowerCase());
    if (edits < least) [nearest, least] = [name, edits];
  }
  return nearest;
}

/** How many characters must be added, removed or replaced to turn one text into the other. */
function measureEditDistance(a: string, b: string): number {
  // `row[j]` is the distance from the first `i` characters of `a` to the first `j + 1` of `b`.
  let row = Array.from({ length: b.length }, (_, j) => j + 1);
  for (let i = 0; i < a.length; i++) {
    let [diagonal, left] = [i, i + 1];
    row = row.map((above, j) => {
      left = Math.min(left + 1, above + 1, diagonal + Number(a[i] !== b[j]));
      diagonal = above;
      return left;
    });
  }
  return row.at(-1) ?? a.length;
}

/** Refuses an option with a typo, which would otherwise do nothing, in silence. */
export function checkKeys(owner: string, options: unknown, known: readonly string[]): void {
  if (options && typeof options !== "object")
    throw new GraphError(
      "INVALID_OPTION",
      `${owner} takes an object of options, not ${describeType(options)}. It has: ${quoteNames(known)}.`,
    );
  for (const key in options as object) {
    if (!known.includes(key))
      throw new GraphError("INVALID_OPTION", `${owner} has no option '${key}'.${suggestName(key, known)}`);
  }
}

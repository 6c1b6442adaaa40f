/** Common licences that ask for little more than credit. */
export const PERMISSIVE = [
  "MIT",
  "MIT-0",
  "ISC",
  "Apache-2.0",
  "BSD-2-Clause",
  "BSD-3-Clause",
  "0BSD",
  "CC0-1.0",
  "Unlicense",
];

/** Whether an SPDX expression, such as `(MIT OR GPL-3.0) AND ISC`, can be met with the allowed licences. */
export function isAllowed(expression: string, allowed: readonly string[]): boolean {
  const known = new Set(["<yes>", ...allowed.map((licence) => licence.toLowerCase())]);
  const meets = (flat: string): boolean =>
    flat.split(/\s+or\s+/).some((choice) => choice.split(/\s+and\s+/).every((licence) => known.has(licence.trim())));
  let text = expression.toLowerCase();
  const innermost = /\(([^()]*)\)/;
  while (innermost.test(text)) text = text.replace(innermost, (_, group: string) => (meets(group) ? "<yes>" : "<no>"));
  return meets(text);
}

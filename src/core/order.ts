/** Sorts texts by code point, as UTF-8 bytes sort. JavaScript's own `<` puts an emoji before U+E000 to U+FFFF. */
export function compareCodePoints(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

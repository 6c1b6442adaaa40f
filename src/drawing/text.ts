/** The width of one column of the drawings' monospaced font, as a share of its size. */
const COLUMN = 0.61;
const WIDE = /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\uff01-\uff60]/gu;

/** A name on one line, with its control characters made visible. */
export function showControlCharacters(name: string): string {
  return name.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, (char) =>
    char < " " ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : "\ufffd",
  );
}

/** A name as a picture shows it: visible, and no longer than a box can bear. */
export function truncate(name: string): string {
  const chars = [...showControlCharacters(name)];
  return chars.length > 48 ? `${chars.slice(0, 47).join("")}…` : chars.join("");
}

/** How wide a name is in a picture, in pixels. */
export function measureText(name: string, fontSize: number): number {
  return Math.ceil([...truncate(name).replace(WIDE, "  ")].length * COLUMN * fontSize);
}

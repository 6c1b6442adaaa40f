import { ts } from "ts-morph";

/** Puts text in the place of a stretch of a file. */
export interface TextEdit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Adds text at an offset. */
export function insertText(at: number, text: string): TextEdit {
  return { start: at, end: at, text };
}

/** Puts text in the place of a node. */
export function replaceNode(node: ts.Node, text: string): TextEdit {
  return { start: node.getStart(), end: node.end, text };
}

/** Makes edits that do not overlap. */
export function applyEdits(text: string, edits: readonly TextEdit[]): string {
  return edits
    .toSorted((a, b) => a.start - b.start)
    .reduceRight((rest, edit) => rest.slice(0, edit.start) + edit.text + rest.slice(edit.end), text);
}

/** The line end that a text uses. */
export function detectLineEnd(text: string): string {
  return /\r?\n/.exec(text)?.[0] ?? "\n";
}

/** The offset after the comments that follow this one on its line. */
export function skipComments(text: string, offset: number): number {
  return ts.getTrailingCommentRanges(text, offset)?.at(-1)?.end ?? offset;
}

/** Adds an item to a list in braces, on the same line or on one of its own, as the others are. */
export function appendItem(braces: ts.Node, items: ts.NodeArray<ts.Node>, item: string): TextEdit[] {
  const { text } = braces.getSourceFile();
  const last = items.at(-1);
  if (!last)
    return [braces.getText() === "{}" ? replaceNode(braces, `{ ${item} }`) : insertText(items.pos, ` ${item}`)];
  const indent = /\r?\n[ \t]*$/.exec(text.slice(last.pos, last.getStart()))?.[0];
  if (indent === undefined) return [insertText(last.end, `, ${item}`)];
  const line = insertText(skipComments(text, items.end), `${indent}${item}${items.hasTrailingComma ? "," : ""}`);
  return items.hasTrailingComma ? [line] : [insertText(last.end, ","), line];
}

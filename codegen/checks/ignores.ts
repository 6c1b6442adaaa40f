import { ts } from "ts-morph";
import { suggestName } from "../../src/core/suggest.js";
import { CHECK_CODES, locateOffset, type Place, type Problem } from "../problem.js";

const MARKER = "stepgraph-ignore";
const DIRECTIVE = new RegExp(`^/[/*]+\\s*${MARKER}(?![\\w-])[ \\t]*([\\w-]*)`);

/** A comment such as `// stepgraph-ignore double-start: it logs each branch`. */
export interface IgnoreComment extends Place {
  readonly code: string;
  /** The line that it is about: its own if it follows code, and otherwise the next that holds any. */
  readonly targetLine: number;
}

/** The comments in a file that silence a finding. The same words in a string are no comment. */
export function findIgnoreComments(file: ts.SourceFile): IgnoreComment[] {
  const { text } = file;
  const comments: IgnoreComment[] = [];
  const waiting: ts.Node[] = [file];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    if (ts.isJSDoc(node) || ts.isJsxText(node) || !text.slice(node.pos, node.end).includes(MARKER)) continue;
    if (!ts.isToken(node)) {
      waiting.push(...node.getChildren(file));
      continue;
    }
    // The comments between the token before and this one. At the start of a file, they are all leading.
    const trailing = (node.pos > 0 && ts.getTrailingCommentRanges(text, node.pos)) || [];
    for (const range of [...trailing, ...(ts.getLeadingCommentRanges(text, node.pos) ?? [])]) {
      const code = DIRECTIVE.exec(text.slice(range.pos, range.end))?.[1];
      const targetLine = locateOffset(file, trailing.includes(range) ? range.pos : node.getStart()).line;
      if (code !== undefined) comments.push({ ...locateOffset(file, range.pos), code, targetLine });
    }
  }
  return comments;
}

/** The problems that no comment silences, and one for each comment that silences nothing. */
export function applyIgnoreComments(problems: readonly Problem[], comments: readonly IgnoreComment[]): Problem[] {
  const silences = (comment: IgnoreComment, { file, line, code }: Problem): boolean =>
    comment.file === file && comment.targetLine === line && comment.code === code;
  return [
    ...problems.filter((problem) => !comments.some((comment) => silences(comment, problem))),
    ...comments.filter((comment) => !problems.some((problem) => silences(comment, problem))).map(reportUnusedComment),
  ];
}

function reportUnusedComment({ file, line, column, code, targetLine }: IgnoreComment): Problem {
  const message = CHECK_CODES.some((known) => known === code)
    ? `Line ${targetLine} has no ${code} to silence. Remove this comment, or put it above the line that is reported.`
    : `This comment must name the code of a finding, as in ${MARKER} unused-target.${code && suggestName(code, CHECK_CODES)}`;
  return { file, line, column, code: "unused-ignore", message };
}

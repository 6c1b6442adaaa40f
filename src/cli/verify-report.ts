import type { StrandedThreads, VerifyProgress, VerifyReport } from "../../types/api/verify.js";
import { paint } from "./paint.js";

/** How often progress is shown: in place on a terminal, and as a new line in a log. */
const [TERMINAL_MS, LOG_MS] = [100, 2_000];

/** The report for a person. */
export function formatReport(report: VerifyReport): string {
  const summary =
    report.stranded === 0 ? `${count(report.checked)} checked, none stranded.` : `${formatProgress(report)}.`;
  return [...report.causes.map(formatCause), summary].join("\n\n");
}

/** Shows progress on the standard error, so that the output holds only the report. */
export function createProgressPrinter(): { show(progress: VerifyProgress): void; clear(): void } {
  const { stderr } = process;
  let shownAt = performance.now();
  const clear = (): void => void (stderr.isTTY && stderr.write("\r\x1b[K"));
  return {
    clear,
    show(progress) {
      if (performance.now() - shownAt < (stderr.isTTY ? TERMINAL_MS : LOG_MS)) return;
      shownAt = performance.now();
      clear();
      stderr.write(`${formatProgress(progress)} so far${stderr.isTTY ? "" : "\n"}`);
    },
  };
}

function formatCause({
  graph,
  path,
  problem,
  fix,
  step,
  error,
  kind,
  count: total,
  threadIds,
}: StrandedThreads): string {
  const place = graph === undefined ? "" : ` of ${[graph, ...path].join("/")}`;
  const more = total > threadIds.length ? ` and ${(total - threadIds.length).toLocaleString("en")} more` : "";
  // For the other kinds, the error says no more than the problem does.
  const isDetailed = ["value", "payload", "mail", "unreadable"].includes(kind);
  const lines = [
    `threads: ${threadIds.map((id) => (/^[\w.:/@-]+$/.test(id) ? id : JSON.stringify(id))).join(", ")}${more}`,
    ...(error && isDetailed ? [`first: ${error}`] : []),
    `fix: ${fix}`,
    ...(step ? [`step: ${step}`] : []),
  ];
  const title = paint("red", escapeControls(`${count(total)}${place}`), process.stdout);
  return [`${title}: ${escapeControls(problem)}`, ...lines.map((line) => `  ${escapeControls(line)}`)].join("\n");
}

/** Ids and stored values are users' text, and must not drive the terminal. */
function escapeControls(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function formatProgress({ checked, stranded }: VerifyProgress): string {
  return `${count(checked)} checked, ${stranded.toLocaleString("en")} stranded`;
}

function count(threads: number): string {
  return `${threads.toLocaleString("en")} ${threads === 1 ? "thread" : "threads"}`;
}

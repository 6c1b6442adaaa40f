import type { VerifyProgress, VerifyReport } from "../../types/api/verify.js";
import type { Cause } from "./causes.js";

/** A message may quote a thread's values, and so differ for each. Beyond this many causes, those of one kind count as one. */
const MAX_CAUSES = 100;

/** Counts the threads, and groups the stranded ones by cause. Its size does not grow with their number. */
export class Tally {
  private checked = 0;
  private stranded = 0;
  private readonly groups = new Map<string, Cause & { count: number; threadIds: string[] }>();

  constructor(private readonly maxIds: number) {}

  get progress(): VerifyProgress {
    return { checked: this.checked, stranded: this.stranded };
  }

  add(threadId: string, causes: readonly Cause[]): void {
    this.checked++;
    if (causes.length > 0) this.stranded++;
    for (const group of new Set(causes.map((cause) => this.openGroup(cause))))
      if (group.count++ < this.maxIds) group.threadIds.push(threadId);
  }

  toReport(): VerifyReport {
    return { ...this.progress, causes: [...this.groups.values()].sort((a, b) => b.count - a.count) };
  }

  private openGroup(given: Cause): Cause & { count: number; threadIds: string[] } {
    const isKept = this.groups.size < MAX_CAUSES || this.groups.has(identify(given));
    const { kind, graph, error } = given;
    const cause = isKept
      ? given
      : {
          kind,
          graph,
          path: [],
          error,
          problem: `Further problems of the kind '${kind}'.`,
          fix: "Mend the others, and verify again.",
        };
    const group = this.groups.get(identify(cause)) ?? { ...cause, count: 0, threadIds: [] };
    this.groups.set(identify(cause), group);
    return group;
  }
}

function identify({ graph, path, problem }: Cause): string {
  return JSON.stringify([graph, path, problem]);
}

import type { Checkpointer } from "../durable/checkpointer.js";
import type { ThreadRecord } from "../durable/format/records.js";
import { REQUEST } from "../durable/waiting/wake.js";
import { type Cause, explain, explainUnreadable } from "./causes.js";
import { DryRunner } from "./dry-run.js";
import { checkMail, checkQueuedRun, checkReceives, describeUnknownMail, findNextRun } from "./messages.js";
import { findOwners, type StoredGraph } from "./owners.js";
import type { ScannedThread } from "./scan.js";

/** What was found in one thread. */
export interface Verdict {
  /** Absent if the thread is not this checker's to judge. */
  readonly causes: readonly Cause[] | undefined;
  /** How many characters it took to load. */
  readonly size: number;
}

/** Checks the threads of one checkpointer. */
export class ThreadChecker {
  private readonly runner: DryRunner;

  constructor(
    checkpointer: Checkpointer,
    /** All the graphs that keep their threads in its database. */
    private readonly graphs: readonly StoredGraph[],
    /** Whether it is to check a graph's threads, or with `undefined` those that belong to none. */
    private readonly isWanted: (graph: StoredGraph | undefined) => boolean,
  ) {
    this.runner = new DryRunner(checkpointer);
  }

  async check({ threadId, messages }: ScannedThread): Promise<Verdict> {
    try {
      const loaded = await this.runner.load(threadId);
      const size = messages.reduce((sum, { text }) => sum + text.length, loaded?.usage.load ?? 0);
      return { causes: await this.findCauses({ threadId, messages }, loaded?.document ?? {}), size };
    } catch (error) {
      const cause = explainUnreadable(error);
      // Nothing tells whose it is, so `only` does not hide it.
      return { causes: this.graphs.some(this.isWanted) ? [cause] : undefined, size: 0 };
    } finally {
      this.runner.unload(threadId);
    }
  }

  private async findCauses({ threadId, messages }: ScannedThread, thread: ThreadRecord): Promise<Cause[] | undefined> {
    let causes: Cause[] | undefined;
    const ask = async (
      owners: readonly StoredGraph[],
      orphan: () => Cause,
      check: (graph: StoredGraph) => Promise<Cause | undefined>,
    ): Promise<void> => {
      if (owners.length === 0 && this.isWanted(undefined)) causes = [...(causes ?? []), orphan()];
      for (const graph of owners.filter(this.isWanted)) {
        const cause = await check(graph);
        causes ??= [];
        if (cause) causes.push({ ...cause, graph: graph.key });
      }
    };
    const askOwners = (name: string | undefined, check: Parameters<typeof ask>[2]): Promise<void> =>
      ask(findOwners(this.graphs, name, thread), () => describeOrphan(name ?? ""), check);
    const runs = messages
      .filter(({ graph, name }) => graph !== undefined && name !== REQUEST.cancel)
      .sort((a, b) => a.at - b.at);
    if (thread.status)
      await askOwners(thread.origin?.graph, async (graph) => {
        const refusal = await this.runner.tryCall(graph.program, threadId);
        return refusal ? explain(refusal) : checkReceives(graph, thread);
      });
    const next = causes?.length ? undefined : findNextRun(thread, runs);
    for (const run of runs)
      await askOwners(run.graph, (graph) =>
        checkQueuedRun(graph, run, !thread.status && run === runs[0], run === next ? this.runner : undefined),
      );
    const name = thread.origin?.graph ?? runs[0]?.graph;
    for (const piece of messages.filter(({ graph }) => graph === undefined)) {
      const check = (graph: StoredGraph): Promise<Cause | undefined> => checkMail(graph, piece);
      // Mail for a thread that has yet to begin is for whichever graph has its name.
      const takers = this.graphs.filter(({ program }) => program.inbox.has(piece.name));
      await (thread.status || name
        ? askOwners(name, check)
        : ask(takers, () => describeUnknownMail(piece.name), check));
    }
    return causes;
  }
}

function describeOrphan(stored: string): Cause {
  const name = stored.replace(/@server\/.*/s, "");
  return {
    kind: "graph",
    path: [],
    name,
    problem: `The thread belongs to a graph named '${name}', and there is none of that name.`,
    fix: "Export that graph, with the name that it had. If another program serves it, name the graphs to check with --graph.",
  };
}

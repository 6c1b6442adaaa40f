import type { GraphView, StepRow, StepView } from "../protocol.js";
import { fetchJson, toUrl } from "./api.js";
import { useLatest, useLive } from "./live.js";
import { findBase, isMadeByTasks, loadTimeline, type ThreadTimeline } from "./timeline.js";

/** A step with its details. What is shown changes all at once, so that no button stands beside another step's details. */
export interface ShownStep {
  readonly step: StepRow;
  readonly view: StepView;
  readonly latest: boolean;
  /** Whether the thread had a run when the step was read. */
  readonly running: boolean;
  /** Names the step to the server. */
  readonly query: Parameters<typeof toUrl>[1] & { readonly thread: string | undefined };
}

/** A thread's steps, and the details of the one that is pinned, or else of the latest. */
export function useThread(graph: string, thread: string | undefined, pinned: string | undefined, version: GraphView) {
  const loaded = useLive<ThreadTimeline>(thread, (last, signal) => loadTimeline({ graph, thread }, last, signal));
  // A thread that has been deleted, or is another graph's, has nothing to show any more.
  const timeline = loaded.error?.isMissing || loaded.error?.graph ? undefined : loaded.value;
  const steps = timeline?.steps ?? [];
  const found = steps.find(({ id }) => id === pinned);
  const step = found ?? steps[0];
  const [latest, running] = [step === steps[0], timeline?.running ?? false];

  const fetched = useLatest([step, latest, running, version], async (): Promise<ShownStep | undefined> => {
    if (!step) return undefined;
    const query = { graph, thread, checkpoint: step.id, base: findBase(steps, step)?.id, ran: isMadeByTasks(step) };
    return { step, latest, running, query, view: await fetchJson<StepView>(toUrl("step", query)) };
  });
  const shown = step && fetched.value?.query.thread === thread ? fetched.value : undefined;
  const isPinLost = pinned !== undefined && timeline !== undefined && !found;
  return { timeline, chosen: step, shown, isPinLost, error: loaded.error ?? (step && fetched.error) };
}

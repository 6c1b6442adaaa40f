import type { GraphView, StepView } from "../protocol.js";
import { fetchJson, toUrl } from "./api.js";
import { useLatest, useLive } from "./live.js";
import { loadTimeline, type ThreadTimeline } from "./timeline.js";

/** The graph's drawing, and a fuller one once the server has read the source. That one stays across a reload if it can. */
export function useDrawing(name: string, graph: GraphView): string {
  const { value } = useLatest(true, [graph], async () => ({
    quick: graph.svg,
    full: await fetchJson<string | null>(toUrl("drawing", { graph: name })),
  }));
  return (value?.quick === graph.svg && value.full) || graph.svg;
}

/** A thread's steps, and the details of the one that is pinned, or else of the latest. */
export function useThread(graph: string, thread: string | undefined, pinned: string | undefined, version: GraphView) {
  const loaded = useLive<ThreadTimeline | undefined>(
    (last) => (thread ? loadTimeline(graph, thread, last) : Promise.resolve(undefined)),
    [thread],
  );
  const timeline = loaded.value?.thread === thread ? loaded.value : undefined;
  const steps = timeline?.steps ?? [];
  const found = pinned === undefined ? -1 : steps.findIndex(({ id }) => id === pinned);
  const chosen = found < 0 && steps.length > 0 ? 0 : found;
  const [step, latest, running] = [steps[chosen], chosen === 0, timeline?.activity.running ?? false];

  // What is shown changes all at once, so that no button stands beside another step's details.
  const fetched = useLatest(step !== undefined, [step, running, version], async () => {
    if (!step) return undefined;
    const view = await fetchJson<StepView>(
      toUrl("step", { graph, thread, checkpoint: step.id, ran: step.ms !== undefined }),
    );
    return { thread, step, view, latest, running };
  });
  const shown = step && fetched.value?.thread === thread ? fetched.value : undefined;
  return { timeline, chosen, shown, error: loaded.error ?? (step && fetched.error) };
}

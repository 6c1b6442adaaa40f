import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ask, post, urlOf } from "./api.js";
import { Canvas } from "./canvas.js";
import { Detail, type Shown } from "./detail.js";
import { type Draft, valueIn } from "./draft.js";
import { Fields } from "./fields.js";
import { InputForm } from "./forms.js";
import { lightsOf } from "./lights.js";
import { useLatest, useLive } from "./live.js";
import { Problem } from "./parts.js";
import { goTo } from "./place.js";
import type { GraphView, StepView } from "./protocol.js";
import { Steps } from "./steps.js";
import { Threads } from "./threads.js";
import { branchOf, loadTimeline, type Timeline } from "./timeline.js";

/** One graph: its threads and steps, its drawing, and the chosen step. */
export function Workbench({ name, graph, thread }: { name: string; graph: GraphView; thread: string | undefined }) {
  const input = useState<Draft>(new Map());
  const [context, setContext] = useState<Draft>(new Map());
  const [pinned, pin] = useState<string>();
  const { timeline, chosen, shown, error } = useThread(name, thread, pinned, graph);
  const svg = useDrawing(name, graph);
  const steps = timeline?.steps;
  const branch = useMemo(() => branchOf(steps ?? [], steps?.[0]), [steps]);
  const lights = useMemo(
    () => lightsOf(branchOf(steps ?? [], shown?.step), shown?.view, timeline?.activity.nodes ?? []),
    [timeline, shown],
  );

  const panel = useRef<HTMLElement>(null);
  const order = async (route: string, body?: object, checkpointId?: string): Promise<void> => {
    const target = thread ?? crypto.randomUUID();
    const entered = graph.context && route !== "stop" ? valueIn(context, graph.context, "context") : undefined;
    await post(urlOf(route, { graph: name, thread: target }), { ...body, checkpointId, context: entered });
    // The button that was pressed is about to go, and the keyboard should not lose its place with it.
    panel.current!.focus();
    pin(undefined);
    goTo({ graph: name, thread: target });
  };
  useLayoutEffect(() => pin(undefined), [thread]);

  return (
    <main>
      <nav aria-label="Threads and steps">
        <Threads graph={name} thread={thread} />
        <Steps steps={steps ?? []} branch={branch} chosen={chosen} choose={pin} />
      </nav>
      <Canvas svg={svg} lights={lights} />
      <section ref={panel} class="detail" aria-label="Details" tabIndex={-1}>
        {graph.context && (
          <details class="context" open>
            <summary>
              Context <span class="note">sent with each run, never stored</span>
            </summary>
            <Fields schema={graph.context} whole="context" draft={context} onChange={setContext} />
          </details>
        )}
        <Problem text={error} />
        {timeline && shown ? (
          <Detail key={thread} {...shown} graph={graph} activity={timeline.activity} input={input} order={order} />
        ) : (
          (!thread || steps?.length === 0) && (
            <div class="body">
              <div class="heading">
                <h2>New thread</h2>
              </div>
              <p class="note facts">Give the graph its input. An empty field takes its default.</p>
              <InputForm schema={graph.input} kept={input} run={(start) => order("run", start)} />
            </div>
          )
        )}
      </section>
    </main>
  );
}

/** The graph's drawing, and a fuller one once the server has read the source. That one stays across a reload if it can. */
function useDrawing(name: string, graph: GraphView): string {
  const { value } = useLatest(true, [graph], async () => ({
    quick: graph.svg,
    full: await ask<string | null>(urlOf("drawing", { graph: name })),
  }));
  return (value?.quick === graph.svg && value.full) || graph.svg;
}

/** A thread's steps, and the details of the one that is pinned, or else of the latest. */
function useThread(graph: string, thread: string | undefined, pinned: string | undefined, graphView: GraphView) {
  const loaded = useLive<Timeline | undefined>(
    (last) => (thread ? loadTimeline(graph, thread, last) : Promise.resolve(undefined)),
    [thread],
  );
  const timeline = thread && loaded.value?.thread === thread ? loaded.value : undefined;
  const steps = timeline?.steps ?? [];
  const chosen =
    steps.length > 0
      ? Math.max(
          0,
          steps.findIndex(({ id }) => id === pinned),
        )
      : -1;
  const step = steps[chosen];

  const fetched = useLatest(step !== undefined, [step, graphView], async () => {
    const view = await ask<StepView>(urlOf("step", { graph, thread, checkpoint: step!.id }));
    return { thread, step: step!, view };
  });
  const last: Shown | undefined = step && fetched.value?.thread === thread ? fetched.value : undefined;
  const latest = last?.step.id === steps[0]?.id || (chosen === 0 && !!timeline?.activity.running);
  const shown = useMemo(() => last && { ...last, latest }, [last, latest]);
  return { timeline, chosen, shown, error: loaded.error ?? (step && fetched.error) };
}

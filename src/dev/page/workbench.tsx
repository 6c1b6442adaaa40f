import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { GraphView } from "../protocol.js";
import { post, urlOf } from "./api.js";
import { Canvas } from "./canvas.js";
import { Detail } from "./detail.js";
import { type Draft, valueIn } from "./draft.js";
import { Fields } from "./fields.js";
import { InputForm } from "./forms.js";
import { lightsOf } from "./lights.js";
import { useDrawing, useThread } from "./loading.js";
import { Problem } from "./parts.js";
import { goTo } from "./place.js";
import { Steps } from "./steps.js";
import { Threads } from "./threads.js";
import { branchOf } from "./timeline.js";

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
          <Detail
            key={thread}
            {...shown}
            graph={graph}
            activity={{ ...timeline.activity, running: shown.running }}
            input={input}
            order={order}
          />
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

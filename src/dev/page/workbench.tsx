import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { GraphView } from "../protocol.js";
import { post, toUrl } from "./api.js";
import { Canvas } from "./canvas.js";
import { Detail } from "./detail.js";
import { type FormDraft, readForm } from "./draft.js";
import { SchemaFields } from "./fields.js";
import { InputForm } from "./forms.js";
import { computeHighlights } from "./highlights.js";
import { useDrawing, useThread } from "./loading.js";
import { navigate } from "./location.js";
import { ErrorAlert } from "./parts.js";
import { StepsPane } from "./steps.js";
import { ThreadsPane } from "./threads.js";
import { findBranch } from "./timeline.js";

/** One graph: its threads and steps, its drawing, and the chosen step. */
export function Workbench({ name, graph, thread }: { name: string; graph: GraphView; thread: string | undefined }) {
  const input = useState<FormDraft>(new Map());
  const [context, setContext] = useState<FormDraft>(new Map());
  const [pinned, pin] = useState<string>();
  const { timeline, chosen, shown, error } = useThread(name, thread, pinned, graph);
  const svg = useDrawing(name, graph);
  const steps = timeline?.steps;
  const branch = useMemo(() => findBranch(steps ?? [], steps?.[0]), [steps]);
  const highlights = useMemo(
    () => computeHighlights(findBranch(steps ?? [], shown?.step), shown?.view, timeline?.activity.nodes ?? []),
    [timeline, shown],
  );

  const panel = useRef<HTMLElement>(null);
  const sendAction = async (route: string, body?: object, checkpointId?: string): Promise<void> => {
    const target = thread ?? crypto.randomUUID();
    const entered = graph.context && route !== "stop" ? readForm(context, graph.context, "context") : undefined;
    await post(toUrl(route, { graph: name, thread: target }), { ...body, checkpointId, context: entered });
    // The button that was pressed is about to go, and the keyboard should not lose its place with it.
    panel.current?.focus();
    pin(undefined);
    navigate({ graph: name, thread: target });
  };
  useLayoutEffect(() => pin(undefined), [thread]);

  return (
    <main>
      <nav aria-label="Threads and steps">
        <ThreadsPane graph={name} thread={thread} />
        <StepsPane steps={steps ?? []} branch={branch} chosen={chosen} choose={pin} />
      </nav>
      <Canvas svg={svg} highlights={highlights} />
      <section ref={panel} class="detail" aria-label="Details" tabIndex={-1}>
        {graph.context && (
          <details class="context" open>
            <summary>
              Context <span class="note">sent with each run, never stored</span>
            </summary>
            <SchemaFields schema={graph.context} whole="context" draft={context} onChange={setContext} />
          </details>
        )}
        <ErrorAlert text={error} />
        {timeline && shown ? (
          <Detail
            key={thread}
            {...shown}
            graph={graph}
            activity={{ ...timeline.activity, running: shown.running }}
            input={input}
            sendAction={sendAction}
          />
        ) : (
          (!thread || steps?.length === 0) && (
            <div class="body">
              <div class="heading">
                <h2>New thread</h2>
              </div>
              <p class="note facts">Give the graph its input. An empty field takes its default.</p>
              <InputForm schema={graph.input} kept={input} run={(start) => sendAction("run", start)} />
            </div>
          )
        )}
      </section>
    </main>
  );
}

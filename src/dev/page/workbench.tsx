import { useMemo, useState } from "preact/hooks";
import type { NodePath, QueuedRun, RefusalView } from "../protocol.js";
import { Canvas } from "./canvas.js";
import { ChatPane, listChatKeys, useLiveMessages } from "./chat-pane.js";
import { activity } from "./connection.js";
import { useContextForm } from "./context-form.js";
import { Detail } from "./detail.js";
import { IsRunning } from "./gate.js";
import { computeHighlights, listVisited } from "./highlights.js";
import { InputForm } from "./input-form.js";
import { type ShownStep, useThread } from "./loading.js";
import { navigate, place } from "./location.js";
import { Messages } from "./messages.js";
import { type OpenThread, OpenThreadContext, useOpenThread } from "./open-thread.js";
import { ErrorAlert, Notice } from "./parts.js";
import { QueuedRuns } from "./queued-runs.js";
import { RunBar } from "./run-bar.js";
import { Schedules } from "./schedules.js";
import { Splitter, usePaneSizes } from "./splitter.js";
import { type StepFilter, StepsPane } from "./steps.js";
import { useStore } from "./store.js";
import { ThreadsPane } from "./threads.js";
import { findBranch } from "./timeline.js";

const ANY_STEP: StepFilter = { node: "", key: "" };
const NO_NODES: readonly NodePath[] = [];

type WorkbenchProps = Pick<OpenThread, "name" | "graph" | "thread" | "readOnly"> & { pinned: string | undefined };

/** One graph: its threads and steps, its drawing and conversation, and the chosen step. */
export function Workbench({ pinned, ...props }: WorkbenchProps) {
  const { name, graph, thread, readOnly } = props;
  const { timeline, chosen, shown, isPinLost, error } = useThread(name, thread, pinned, graph);
  const steps = timeline?.steps ?? [];
  const isRefused = error !== undefined && !timeline;
  const running = useStore(activity).get(isRefused ? "" : (thread ?? ""));
  const isRunning = running !== undefined || !!shown?.running;
  const visited = useMemo(() => listVisited(findBranch(steps, shown?.step)), [timeline?.steps, shown?.step]);
  const highlights = useMemo(() => computeHighlights(visited, shown, running ?? NO_NODES), [visited, shown, running]);
  const [filtered, setFiltered] = useState({ thread, filter: ANY_STEP });
  const setFilter = (filter: StepFilter): void => setFiltered({ thread, filter });
  const context = useContextForm(
    props,
    timeline,
    !!shown?.latest && shown.step.status === "paused" && shown.view.waits.length > 0,
  );

  // By the time that an action has been sent, the user may have gone elsewhere.
  const isStillOpen = (): boolean => (place.value.graph ?? name) === name && place.value.thread === thread;
  const open: OpenThread = {
    ...props,
    async send(request) {
      const target = thread ?? crypto.randomUUID();
      await context.send(target, request);
      if (isStillOpen()) navigate({ graph: name, thread: target });
    },
    showStep: (step) => isStillOpen() && navigate({ graph: name, thread, step }),
    showHistory: (key) => setFilter({ node: "", key }),
  };
  const chatKeys = isRefused ? [] : listChatKeys(graph, shown);
  const runBar = isRunning && (
    <div key="run" class="run">
      <RunBar nodes={running ?? NO_NODES} />
      {chatKeys.length === 0 && <LiveMessages shown={shown} />}
    </div>
  );
  return (
    <OpenThreadContext.Provider value={open}>
      <IsRunning.Provider value={isRunning}>
        <main style={usePaneSizes()}>
          <nav aria-label="Threads and steps">
            <ThreadsPane isShown={timeline !== undefined} />
            <Splitter pane="threads" label="Height of the threads" />
            <StepsPane
              steps={steps}
              chosen={chosen}
              filter={filtered.thread === thread ? filtered.filter : ANY_STEP}
              setFilter={setFilter}
            />
          </nav>
          <Splitter pane="nav" label="Width of the lists" />
          <div class="middle" tabIndex={-1}>
            <Canvas graph={graph} highlights={highlights} />
            {chatKeys.length > 0 && (
              <>
                <Splitter pane="drawing" label="Height of the graph" />
                <ChatPane keys={chatKeys} shown={shown} />
              </>
            )}
          </div>
          <Splitter pane="detail" label="Width of the details" />
          <section class="detail" aria-label="Details" tabIndex={-1}>
            {!readOnly && !isRefused && context.form}
            {isRefused ? <ThreadNotice {...error} /> : <ErrorAlert error={error} />}
            {isPinLost && <Notice text="The thread has no such step as the address names. This is its latest." />}
            {readOnly && steps.some(({ nodes }) => nodes.some(([node]) => !graph.nodes.includes(node))) && (
              <Notice
                text={`This thread ran nodes that '${name}' lacks. It may be another graph's, or an older version's.`}
              />
            )}
            {timeline && shown ? (
              <Detail key={thread} shown={shown} timeline={timeline} runBar={runBar} />
            ) : runBar ? (
              <div class="body">{runBar}</div>
            ) : (
              (thread === undefined || timeline?.steps.length === 0) && <FirstInput queued={timeline?.queued ?? []} />
            )}
          </section>
        </main>
      </IsRunning.Provider>
    </OpenThreadContext.Provider>
  );
}

function FirstInput({ queued }: { queued: readonly QueuedRun[] }) {
  const { readOnly, thread } = useOpenThread();
  const advice = thread === undefined ? "Choose a thread to look at." : "This thread has no steps.";
  return (
    <div class="body">
      <div class="heading">
        <h2>{readOnly ? "Read-only" : "New thread"}</h2>
      </div>
      <p class="note facts">{readOnly ? advice : "Give the graph its input. An empty field takes its default."}</p>
      {!readOnly && <InputForm />}
      <QueuedRuns runs={queued} />
      {!readOnly && thread === undefined && <Schedules />}
    </div>
  );
}

/** The address names a thread that cannot be shown. */
function ThreadNotice({ message, graph, isMissing }: RefusalView) {
  const { name, thread } = useOpenThread();
  return (
    <Notice text={isMissing ? `${message} It may have been deleted.` : message}>
      {graph !== undefined && (
        <button type="button" onClick={() => navigate({ graph, thread })}>
          Open it in {graph}
        </button>
      )}
      <button type="button" onClick={() => navigate({ graph: name })}>
        Leave it
      </button>
    </Notice>
  );
}

/** The tokens of a graph that keeps no conversation. */
function LiveMessages({ shown }: { shown: ShownStep | undefined }) {
  const messages = useLiveMessages(shown);
  return messages.length > 0 ? <Messages messages={messages.slice(-3)} /> : null;
}

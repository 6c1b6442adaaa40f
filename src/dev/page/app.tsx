import { useLayoutEffect, useRef } from "preact/hooks";
import type { GraphView, ProjectView } from "../protocol.js";
import { fetchJson, restart, toUrl } from "./api.js";
import { activity, connection, graphChanges } from "./connection.js";
import { formatNodePath } from "./format.js";
import { useLive } from "./live.js";
import { navigate, place } from "./location.js";
import { Notice } from "./parts.js";
import { useStore } from "./store.js";
import { Workbench } from "./workbench.js";

export function App() {
  const { project, working } = useStore(connection);
  const { graph: name = working?.graphs[0], thread, step } = useStore(place);
  const isKnown = name !== undefined && !!working?.graphs.includes(name);
  const load = (last: GraphView | undefined, signal: AbortSignal): Promise<GraphView> =>
    // What the source told stays across a save, until it has been read again.
    fetchJson<GraphView>(toUrl("graph", { graph: name }), { signal }).then((view) =>
      view.isPartial && view.version === last?.version ? last : view,
    );
  const { value: graph, error } = useLive(isKnown ? name : undefined, load, graphChanges);
  return (
    <>
      <header class="top" tabIndex={-1}>
        <img src="/icon.svg" alt="" width={22} height={22} />
        <h1>stepgraph</h1>
        <span class="file">{project?.file}</span>
        {working && (
          <select
            aria-label="Graph"
            value={isKnown ? name : ""}
            onChange={({ currentTarget }) => navigate({ graph: currentTarget.value })}
          >
            {!isKnown && <option value="">Choose a graph</option>}
            {working.graphs.map((one) => (
              <option key={one} value={one}>
                {one}
              </option>
            ))}
          </select>
        )}
        {project?.readOnly && <span class="badge paused">read-only</span>}
        <ConnectionStatus />
        <button type="button" class="quiet" title="Ends all runs, and loads the file again" onClick={restart}>
          Restart
        </button>
      </header>
      {project?.problem && <LoadError {...project} />}
      <div class="stage" inert={!!project?.problem} tabIndex={-1}>
        {working && !isKnown && (
          <Notice text={`${working.file} exports no graph '${name}'.`}>
            <button type="button" onClick={() => navigate({ graph: working.graphs[0] })}>
              Open {working.graphs[0]}
            </button>
          </Notice>
        )}
        {error && !graph && <Notice text={`The graph '${name}' cannot be shown. ${error.message}`} />}
        {isKnown && working && graph && (
          <Workbench key={name} name={name} graph={graph} thread={thread} pinned={step} readOnly={working.readOnly} />
        )}
      </div>
    </>
  );
}

function ConnectionStatus() {
  const { state, project } = useStore(connection);
  // A node that keeps its process busy holds up all else that the page would show.
  const [node] = [...useStore(activity).values()].flatMap((nodes) => nodes.slice(-1));
  const [className, text] = {
    loading: ["running", "Loading…"],
    lost: ["failed", "Disconnected. Is stepgraph dev still running?"],
    ready: project?.problem ? ["failed", "Waiting for a change"] : ["done", "Watching for changes"],
  }[state];
  return (
    <>
      <span class="note busy">{node && `Running ${formatNodePath(node)}`}</span>
      <output class={`status ${className}`}>{text}</output>
    </>
  );
}

/** It covers the page, so it takes the focus, and gives it back. */
function LoadError({ file, problem }: ProjectView) {
  const [card, former] = [useRef<HTMLDivElement>(null), useRef(document.activeElement)];
  useLayoutEffect(() => {
    card.current?.focus();
    return () => queueMicrotask(() => former.current instanceof HTMLElement && former.current.focus());
  }, []);
  return (
    <div class="broken">
      <div ref={card} class="card failed" role="alert" tabIndex={-1}>
        <h2>Cannot serve {file}</h2>
        <pre class="well">{problem}</pre>
        <div class="buttons">
          <button type="button" onClick={restart}>
            Load it again
          </button>
          <span class="note">It loads again when you save. Your threads are kept.</span>
        </div>
      </div>
    </div>
  );
}

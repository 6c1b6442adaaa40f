import type { GraphView, ProjectView } from "../protocol.js";
import { fetchJson, post, toUrl } from "./api.js";
import { type ServerConnection, useConnection, useLatest } from "./live.js";
import { navigate, useLocation } from "./location.js";
import { ErrorAlert } from "./parts.js";
import { Workbench } from "./workbench.js";

export function App() {
  const connection = useConnection();
  const { project, working } = connection;
  const place = useLocation();
  const name = working?.graphs.find((one) => one === place.graph) ?? working?.graphs[0];
  const { value, error } = useLatest(name !== undefined && !project?.problem, [name, working], async () =>
    name === undefined ? undefined : { name, graph: await fetchJson<GraphView>(toUrl("graph", { graph: name })) },
  );
  return (
    <>
      <header class="top">
        <img src="/icon.svg" alt="" width={22} height={22} />
        <h1>stepgraph</h1>
        <span class="file">{project?.file}</span>
        {working && (
          <select
            aria-label="Graph"
            value={name}
            onChange={({ currentTarget }) => navigate({ graph: currentTarget.value })}
          >
            {working.graphs.map((one) => (
              <option key={one} value={one}>
                {one}
              </option>
            ))}
          </select>
        )}
        <ConnectionStatus {...connection} />
      </header>
      {project?.problem ? <LoadError {...project} /> : <ErrorAlert text={error} />}
      <div class="stage" inert={!!project?.problem}>
        {value && (
          <Workbench key={value.name} {...value} thread={value.name === place.graph ? place.thread : undefined} />
        )}
      </div>
    </>
  );
}

function ConnectionStatus({ state, project }: ServerConnection) {
  const [className, text] = {
    loading: ["running", "Loading…"],
    lost: ["failed", "Disconnected. Is stepgraph dev still running?"],
    ready: project?.problem ? ["failed", "Waiting for a change"] : ["done", "Watching for changes"],
  }[state];
  return <output class={`status ${className}`}>{text}</output>;
}

function LoadError({ file, problem }: ProjectView) {
  return (
    <div class="broken">
      <div class="card failed" role="alert">
        <h2>Cannot serve {file}</h2>
        <pre class="well">{problem}</pre>
        <div class="buttons">
          <button type="button" onClick={() => post("/inspector/reload").catch(() => {})}>
            Load it again
          </button>
          <span class="note">It loads again when you save. Your threads are kept.</span>
        </div>
      </div>
    </div>
  );
}

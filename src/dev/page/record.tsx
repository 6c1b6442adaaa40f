import type { StateChange, StepView, TaskRow } from "../protocol.js";
import { formatDuration, formatNodePath } from "./format.js";
import { Section, TruncatedList } from "./parts.js";
import { JsonContents, JsonTree } from "./value.js";

/** What a step did: its changes, its tasks, and the state after it. */
export function StepRecord({ view }: { view: StepView }) {
  return (
    <>
      <Section title="Changes">
        {view.changes.length === 0 && <p class="note">This step left the state as it was.</p>}
        <TruncatedList of={view.changes} first={20}>
          {(change) => <Difference key={JSON.stringify(change.path)} change={change} />}
        </TruncatedList>
      </Section>
      {view.tasks.length > 0 && (
        <Section title="Tasks">
          <Tasks tasks={view.tasks} />
        </Section>
      )}
      <Section title="State">
        <JsonContents tree={view.values} open={0} />
      </Section>
    </>
  );
}

function Difference({ change: { path, before, after, appended } }: { change: StateChange }) {
  const name = path.map((key, index) => (typeof key === "number" ? `[${key}]` : index > 0 ? `.${key}` : key)).join("");
  const verb = appended ? "appended" : before === undefined ? "set" : after === undefined ? "removed" : "replaced";
  return (
    <div class="change">
      <div class="caption">
        <code>{name}</code>
        <span class="note">{verb}</span>
      </div>
      {before !== undefined && (
        <del>
          <JsonTree tree={before} open={0} />
        </del>
      )}
      {after !== undefined && (
        <ins>
          <JsonTree tree={after} open={2} />
        </ins>
      )}
    </div>
  );
}

function Tasks({ tasks }: { tasks: readonly TaskRow[] }) {
  const longest = tasks.reduce((most, { ms }) => Math.max(most, ms), Number.MIN_VALUE);
  return (
    <TruncatedList of={tasks} first={6}>
      {({ path, status, ms }, index) => (
        <div key={index} class={`task ${status}`}>
          <span class="title">
            {formatNodePath(path)} {status !== "done" && <span class="note">{status}</span>}
          </span>
          <span class="bar" style={{ width: `${(100 * ms) / longest}%` }} />
          <span class="note time">{formatDuration(ms)}</span>
        </div>
      )}
    </TruncatedList>
  );
}

import { useMemo } from "preact/hooks";
import type { KeyHistory, StepRow } from "../protocol.js";
import { fetchJson, toUrl } from "./api.js";
import { formatDuration, formatNodePath, formatStepTitle } from "./format.js";
import { listVisited } from "./highlights.js";
import { VirtualList } from "./list.js";
import { useLive } from "./live.js";
import { useOpenThread } from "./open-thread.js";
import { findBranch } from "./timeline.js";

/** Which steps are listed. An empty text stands for any. */
export interface StepFilter {
  readonly node: string;
  readonly key: string;
}

interface StepsPaneProps {
  readonly steps: readonly StepRow[];
  readonly chosen: StepRow | undefined;
  readonly filter: StepFilter;
  setFilter(filter: StepFilter): void;
}

/** A thread's checkpoints, the newest first. Filtered by a key, they are that key's history. */
export function StepsPane({ steps, chosen, filter, setFilter }: StepsPaneProps) {
  const { showStep } = useOpenThread();
  const { branch, indexes, nodes, keys } = useMemo(() => indexSteps(steps), [steps]);
  const listed = useMemo(() => steps.filter((step) => matches(step, filter)), [steps, filter]);
  const history = useKeyHistory(steps.length > 0 ? filter.key : "");
  const isFiltered = filter.node !== "" || filter.key !== "";

  const describeRow = ({ id, parent, kind, changed, status, answers, endsWait }: StepRow): string => {
    const [index = 0, parentIndex] = [indexes.get(id), indexes.get(parent)];
    const source = parentIndex === undefined || parentIndex === index + 1 ? undefined : steps[parentIndex];
    const parts = [
      source && `from step ${source.step}`,
      ...new Set(answers),
      kind === "stop" && filter.key ? "written, and applied when its step ends" : changed.join(", "),
      kind !== "stop" && !endsWait && (status === "paused" || status === "failed") && `then ${status}`,
    ];
    return parts.filter(Boolean).join(" · ") || (kind === "step" ? "no change" : "");
  };
  const renderChoice = (part: keyof StepFilter, label: string, options: readonly string[]) => (
    <select
      aria-label={`Filter steps by ${label}`}
      value={filter[part]}
      onChange={({ currentTarget }) => setFilter({ ...filter, [part]: currentTarget.value })}
    >
      <option value="">Any {label}</option>
      {[...new Set([...options, filter[part]])].filter(Boolean).map((one) => (
        <option key={one} value={one}>
          {one}
        </option>
      ))}
    </select>
  );
  const count = (isFiltered ? [listed, steps] : [steps]).map(({ length }) => length.toLocaleString()).join(" of ");
  return (
    <section class="pane steps" aria-label="Steps" tabIndex={-1}>
      <header>
        <h2>Steps {steps.length > 0 && <span class="note">{count}</span>}</h2>
        {chosen !== steps[0] && (
          <button type="button" class="quiet" onClick={() => showStep(undefined)}>
            Go to latest
          </button>
        )}
      </header>
      {steps.length > 0 && (
        <div class="filters">
          {renderChoice("node", "node", nodes)}
          {renderChoice("key", "key", keys)}
        </div>
      )}
      {listed.length === 0 && (
        <p class="nothing">{steps.length > 0 ? "No step matches." : "Steps appear as the graph runs."}</p>
      )}
      <VirtualList
        label="Steps"
        items={listed}
        chosen={chosen ? listed.indexOf(chosen) : -1}
        choice={`${chosen === steps[0] || chosen?.id} ${JSON.stringify(filter)}`}
        choose={(step) => showStep(step === steps[0] ? undefined : step.id)}
      >
        {(step) => (
          <>
            <span class={`number ${step.status} ${branch.has(step) ? "" : "aside"}`}>{step.step}</span>
            <div class="lines">
              <span class={`title ${step.kind}`}>{formatStepTitle(step)}</span>
              <span class={history?.has(step.id) ? "glimpse" : "note"}>
                {history?.get(step.id) ?? describeRow(step)}
              </span>
            </div>
            {step.ms !== undefined && !filter.key && <span class="note time">{formatDuration(step.ms)}</span>}
          </>
        )}
      </VirtualList>
    </section>
  );
}

/** A glimpse of a key's value, by the checkpoints that changed it. */
function useKeyHistory(key: string): ReadonlyMap<string, string> | undefined {
  const { name, thread } = useOpenThread();
  const { value } = useLive<KeyHistory>(key ? JSON.stringify([thread, key]) : undefined, async (last = [], signal) => {
    // The last may be of a step that is under way, which is no checkpoint to go on from.
    const url = toUrl("history", { graph: name, thread, key, after: last.at(-2)?.[0] });
    return [...last.slice(0, -1), ...(await fetchJson<KeyHistory>(url, { signal }))];
  });
  return useMemo(() => value && new Map(value), [value]);
}

function indexSteps(steps: readonly StepRow[]) {
  const named = steps.flatMap(({ nodes, stoppedIn }) => [
    ...nodes.map(([name]) => name),
    ...stoppedIn.map(formatNodePath),
  ]);
  return {
    /** Those that led to the latest. The others were left behind by a fork. */
    branch: findBranch(steps, steps[0]),
    indexes: new Map<string | undefined, number>(steps.map(({ id }, index) => [id, index])),
    nodes: sortNames([...named, ...listVisited(steps).map(formatNodePath)]),
    keys: sortNames(steps.flatMap(({ changed }) => changed)),
  };
}

function sortNames(names: readonly string[]): string[] {
  return [...new Set(names)].sort(new Intl.Collator(undefined, { numeric: true }).compare);
}

function matches({ nodes, ran, stoppedIn, changed }: StepRow, { node, key }: StepFilter): boolean {
  if (key && !changed.includes(key)) return false;
  return (
    !node ||
    nodes.some(([name]) => name === node) ||
    [...ran, ...stoppedIn].some((path) => formatNodePath(path) === node)
  );
}

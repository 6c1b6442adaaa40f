import type { StepRow } from "../protocol.js";
import { formatDuration, formatStepTitle } from "./format.js";
import { VirtualList } from "./list.js";

interface StepsPaneProps {
  readonly steps: readonly StepRow[];
  /** Those that led to the latest. The others were left behind by a fork. */
  readonly branch: ReadonlySet<StepRow>;
  readonly chosen: number;
  /** With no id, the page follows the latest step. */
  choose(id: string | undefined): void;
}

/** A thread's checkpoints, the newest first. */
export function StepsPane({ steps, branch, chosen, choose }: StepsPaneProps) {
  const describeRow = ({ parent, kind, changed, status }: StepRow, index: number): string => {
    const forked = index + 1 < steps.length && parent !== steps[index + 1]?.id;
    const source = forked ? steps.find(({ id }) => id === parent) : undefined;
    const stop = kind !== "stop" && (status === "paused" || status === "failed") ? `then ${status}` : "";
    return [source && `from step ${source.step}`, changed.join(", "), stop].filter(Boolean).join(" · ") || "no change";
  };
  return (
    <section class="pane steps" aria-label="Steps">
      <header>
        <h2>Steps {steps.length > 0 && <span class="note">{steps.length.toLocaleString()}</span>}</h2>
        {chosen > 0 && (
          <button type="button" class="quiet" onClick={() => choose(undefined)}>
            Go to latest
          </button>
        )}
      </header>
      {steps.length === 0 && <p class="nothing">Steps appear as the graph runs.</p>}
      <VirtualList
        label="Steps"
        items={steps}
        chosen={chosen}
        choose={({ id }, index) => choose(index > 0 ? id : undefined)}
      >
        {(step, index) => (
          <>
            <span class={`number ${step.status} ${branch.has(step) ? "" : "aside"}`}>{step.step}</span>
            <div class="lines">
              <span class={`title ${step.kind}`}>{formatStepTitle(step)}</span>
              <span class="note">{describeRow(step, index)}</span>
            </div>
            {step.ms !== undefined && <span class="note time">{formatDuration(step.ms)}</span>}
          </>
        )}
      </VirtualList>
    </section>
  );
}

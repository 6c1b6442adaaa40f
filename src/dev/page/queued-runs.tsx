import type { QueuedRun } from "../protocol.js";
import { ActionButton, useAction } from "./gate.js";
import { useOpenThread } from "./open-thread.js";
import { ErrorAlert, Section, TruncatedList } from "./parts.js";
import { TimeLeft } from "./waits.js";

/** The runs that wait for their time or for their turn on a thread, each with the way to cancel it. */
export function QueuedRuns({ runs }: { runs: readonly QueuedRun[] }) {
  const { readOnly, send } = useOpenThread();
  const { runAction, error } = useAction();
  const cancel = (runId: string): Promise<void> => send({ route: "withdraw", body: { runId } });
  return runs.length === 0 ? null : (
    <Section title="Queued runs">
      <TruncatedList of={runs} first={5}>
        {({ id, at }) => (
          <article key={id} class="planned" aria-label={id}>
            <div class="caption">
              <code>{id}</code>
            </div>
            <div class="buttons countdown">
              <TimeLeft until={at} due="Waits for its turn" />
              {!readOnly && (
                <ActionButton duringRuns onClick={() => runAction(() => cancel(id))}>
                  Cancel it
                </ActionButton>
              )}
            </div>
          </article>
        )}
      </TruncatedList>
      <ErrorAlert error={error} />
    </Section>
  );
}

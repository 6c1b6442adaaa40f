import { useEffect, useState } from "preact/hooks";
import type { NodePath } from "../protocol.js";
import { post, restart, toUrl } from "./api.js";
import { activity } from "./connection.js";
import { formatNodePath } from "./format.js";
import { ActionButton } from "./gate.js";
import { useOpenThread } from "./open-thread.js";
import { Notice } from "./parts.js";
import { Store, useStore } from "./store.js";

/** How long a run has to stop, before the page offers to end its process. */
const PATIENCE_MS = 1_500;

/** When each thread's run was told to stop, until it has. */
const stopRequests = new Store<ReadonlyMap<string, number>>(new Map());
activity.listen(() =>
  stopRequests.set(new Map([...stopRequests.value].filter(([thread]) => activity.value.has(thread)))),
);

/** Says what a run is at, and stops it. */
export function RunBar({ nodes }: { nodes: readonly NodePath[] }) {
  const { name, thread = "" } = useOpenThread();
  const askedAt = useStore(stopRequests).get(thread);
  const [, render] = useState({});
  const overdueIn = askedAt === undefined ? Infinity : askedAt + PATIENCE_MS - Date.now();
  useEffect(() => {
    const timer = overdueIn > 0 && askedAt !== undefined ? setTimeout(() => render({}), overdueIn) : undefined;
    return () => clearTimeout(timer);
  });
  const stop = (): void => {
    // A node that keeps its process busy lets no response through, so only the end of the run counts.
    post(toUrl("stop", { graph: name, thread })).catch(() => {});
    if (activity.value.has(thread)) stopRequests.set(new Map(stopRequests.value).set(thread, askedAt ?? Date.now()));
  };
  const names = nodes.map(formatNodePath).join(", ");
  return (
    <>
      <div class="buttons">
        <ActionButton duringRuns onClick={stop}>
          Stop
        </ActionButton>
        <span class="note">{askedAt ? `Stopping ${names}…` : names && `Running ${names}`}</span>
      </div>
      {overdueIn <= 0 && (
        <Notice
          text={`${names || "The run"} has not stopped. A node stops only if it watches its signal. Ending the process ends all its runs, and keeps their finished steps.`}
        >
          <button type="button" onClick={restart}>
            End the process
          </button>
        </Notice>
      )}
    </>
  );
}

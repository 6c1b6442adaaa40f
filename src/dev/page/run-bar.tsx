import { useEffect, useState } from "preact/hooks";
import type { NodePath } from "../protocol.js";
import { post, restart, toUrl } from "./api.js";
import { formatNodePath } from "./format.js";
import { ActionButton } from "./gate.js";
import { useOpenThread } from "./open-thread.js";
import { Notice } from "./parts.js";

/** How long a run has to stop, before the page offers to end its process. */
const PATIENCE_MS = 1_500;

/** Says what a run is at, and stops it. */
export function RunBar({ nodes }: { nodes: readonly NodePath[] }) {
  const { name, thread } = useOpenThread();
  const [stop, setStop] = useState<"asked" | "overdue">();
  useEffect(() => {
    if (stop !== "asked") return;
    // A node that keeps its process busy lets no response through, so only the end of the run counts.
    post(toUrl("stop", { graph: name, thread })).catch(() => {});
    const timer = setTimeout(() => setStop("overdue"), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [stop]);
  const names = nodes.map(formatNodePath).join(", ");
  return (
    <>
      <div class="buttons">
        <ActionButton duringRuns onClick={() => setStop("asked")}>
          Stop
        </ActionButton>
        <span class="note">{stop ? `Stopping ${names}…` : names && `Running ${names}`}</span>
      </div>
      {stop === "overdue" && (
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

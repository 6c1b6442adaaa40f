import { noop } from "../../core/promise.js";
import type { ServedRun } from "../runs/served-run.js";
import type { ClientView } from "../view.js";
import { EventLog } from "./event-log.js";
import type { RecordedMode } from "./modes.js";
import { publishOutcome, type RunOutcome } from "./outcome.js";

/** What this process has of one run, up to its next stop: its events, and then its result. */
export class Feed {
  readonly log: EventLog;
  /** Resolves to what `wait` and `join` answer, as JSON. */
  readonly result: Promise<string>;
  /** How and when the run stopped. Only a pause has its checkpoint here, since the run may stop again at another. */
  stop:
    | { readonly status: RunOutcome["status"]; readonly at: number; readonly checkpointId?: string | undefined }
    | undefined;
  /** Whether this process is running the graph. */
  isLocal = false;
  /** How many clients follow it. */
  clients = 0;
  /** Present while the run is followed from afar. */
  following: AbortController | undefined;
  /** The run that the same request has queued behind this one. */
  next: Feed | undefined;
  /** Stops a run that has no thread. */
  cancel: (reason: string) => void = noop;
  private resultSize = 0;
  private resolveResult: (json: string) => void = noop;

  constructor(
    readonly key: string,
    public run: ServedRun,
    readonly view: ClientView,
    modes: readonly RecordedMode[],
  ) {
    this.log = new EventLog(new Set(modes));
    this.log.publish("metadata", { run_id: run.runId, thread_id: run.threadId });
    this.result = new Promise((resolve) => {
      this.resolveResult = resolve;
    });
  }

  /** About how many characters it holds. */
  get size(): number {
    return this.log.size + this.resultSize + JSON.stringify(this.run.details ?? "").length;
  }

  /** Sends the last events, and gives the result. */
  end(outcome: RunOutcome, checkpointId?: string): void {
    if (this.stop) return;
    const json = publishOutcome(this.log, this.run.runId, this.view, outcome);
    this.stop = { status: outcome.status, at: performance.now(), checkpointId };
    this.resultSize = json.length;
    this.log.end();
    this.resolveResult(json);
  }

  /** Whether a run has gone on since this feed ended. */
  isBehind({ readAt, status, checkpointId }: ServedRun): boolean {
    const { stop } = this;
    if (!stop || readAt < stop.at) return false;
    return status !== stop.status || (status === "paused" && checkpointId !== stop.checkpointId);
  }
}

import type { RunOptions } from "../../types/api/run-options.js";
import type { CancellationToken } from "../core/cancellation.js";
import type { ChunkSink } from "../core/chunks.js";
import type { MaybePromise } from "../core/promise.js";
import type { AnyRunOptions } from "../core/run-options.js";
import type { Frame } from "./frame.js";
import type { Program } from "./program.js";
import type { Run, Settings, TaskExecutor } from "./run.js";
import type { Attempt } from "./task/attempt.js";

/** What an integration adds to a run. */
export interface RunExtensions {
  readonly sink?: ChunkSink | undefined;
  readonly executor?: TaskExecutor | undefined;
  /** Is given the thread's metadata once its lease is held, and throws to leave the thread as it was. */
  admit?(metadata: NonNullable<RunOptions["metadata"]>): MaybePromise<void>;
  /** Is given the end of the run itself, which after an abort may come later than the call's. */
  onStart?(ended: Promise<unknown>): void;
  /** The context was made from the `contextSeed` even if there is none, so it can be made again. */
  readonly isSeeded?: boolean | undefined;
  /** Gives something for each commit to wait for. */
  beforeCommit?(): MaybePromise<void>;
}

/** One call of `invoke` or `stream`. */
export interface RunRequest extends RunExtensions {
  readonly program: Program;
  readonly input: unknown;
  readonly options: AnyRunOptions;
  /** The attempt whose code makes the call, and whether that code said so itself. */
  readonly caller?: Attempt | undefined;
  readonly inherits?: boolean;
}

/** What the engine needs of a checkpointer. */
export interface RunOpener {
  /** Takes a thread, and gives its run with the frame to go on from. That frame has been saved. */
  openRun(request: RunRequest, settings: Settings, token: CancellationToken): Promise<{ run: Run; frame: Frame }>;
}

import type { TaskEvent } from "../../types/api/chunks.js";
import type { CancellationToken } from "../core/cancellation.js";
import type { GraphError } from "../core/errors.js";
import { markHandled, noop } from "../core/promise.js";
import { Checkpointer } from "../durable/checkpointer.js";
import type { ThreadLog } from "../durable/log/thread-log.js";
import { type AnyChunk, Outlet } from "../pregel/outlet.js";
import { splitText } from "./payload.js";
import type { StreamArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";
import { omitUntracked } from "./untracked.js";

/** How many chunks may wait to be stored, before the run waits too. */
const BACKLOG = 256;

/** The worker's end of a stream. It adds chunks to a scratch log, one to a line, where the client reads them. */
export class ChunkWriter extends Outlet {
  private lines: string[] = [];
  private unstored = 0;
  /** Settles when the chunks so far are stored. After one failure it always rejects, so a stream has no gaps. */
  stored: Promise<void> = Promise.resolve();
  private run: CancellationToken | undefined;

  constructor(
    private readonly graph: RegisteredGraph,
    readonly args: StreamArgs,
  ) {
    super(new Set(args.modes), args.subgraphs, async () => {});
  }

  /** The graph's checkpointer, but each commit waits for the chunks before it. A worker's death then loses none. */
  checkpointer(): Checkpointer {
    const { log, codecs } = this.graph.threads;
    const append: ThreadLog["append"] = (lease, records) => this.stored.then(() => log.append(lease, records));
    return new Checkpointer({ ...log, append }, { codecs });
  }

  override attach(cancel: CancellationToken): void {
    this.run = cancel;
  }

  override push(chunk: AnyChunk): void {
    try {
      this.lines.push(`${this.graph.serializer.encode(this.toSendable(chunk), `the ${chunk.type} chunk`)}\n`);
    } catch (error) {
      this.encodingError ??= error as GraphError;
      return this.run?.cancel(this.encodingError);
    }
    this.unstored++;
    if (this.lines.length === 1) this.stored = markHandled(this.stored.then(() => this.store()));
  }

  /** Why a chunk could not be sent, if one could not. */
  encodingError: GraphError | undefined;

  override get backlog(): number {
    return this.unstored;
  }

  override wanted(): Promise<void> | undefined {
    return this.unstored < BACKLOG || this.run?.reason ? undefined : this.stored.catch(noop);
  }

  private async store(): Promise<void> {
    const lines = this.lines.splice(0);
    try {
      await this.graph.scratch.write(this.args.log, splitText(lines.join("")));
    } catch (error) {
      this.run?.cancel(error as GraphError);
      throw error;
    }
    this.unstored -= lines.length;
  }

  private toSendable(chunk: AnyChunk): AnyChunk {
    const clean = (values: unknown): unknown => omitUntracked(this.graph.findProgram(chunk.path), values);
    if (chunk.type === "values" || chunk.type === "updates") return { ...chunk, data: clean(chunk.data) };
    const updates = chunk.type === "tasks" && (chunk.data as TaskEvent).updates;
    return updates ? { ...chunk, data: { ...(chunk.data as TaskEvent), updates: updates.map(clean) } } : chunk;
  }
}

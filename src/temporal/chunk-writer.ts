import type { CancellationToken } from "../core/cancellation.js";
import { GraphError } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { markHandled, noop } from "../core/promise.js";
import type { AnyChunk, ChunkSink } from "../integration/index.js";
import { splitText } from "./payload.js";
import type { StreamArgs } from "./protocol.js";
import type { RegisteredGraph } from "./registry.js";

/** How many chunks may wait to be stored, before the run waits too. */
const MAX_UNSTORED = 256;

/** The worker's end of a stream. It adds chunks to a scratch log, one to a line, where the client reads them. */
export class ChunkWriter implements ChunkSink {
  readonly modes: ReadonlySet<string>;
  readonly subgraphs: boolean;
  /** Settles when the chunks so far are stored. After one failure it always rejects, so a stream has no gaps. */
  stored: Promise<void> = Promise.resolve();
  /** Why a chunk could not be sent, if one could not. */
  encodingError: GraphError | undefined;
  private readonly lines: string[] = [];
  private unstored = 0;
  private token: CancellationToken | undefined;

  constructor(
    private readonly graph: RegisteredGraph,
    private readonly args: StreamArgs,
  ) {
    [this.modes, this.subgraphs] = [new Set(args.modes), args.subgraphs];
  }

  attach(token: CancellationToken): void {
    this.token = token;
  }

  push(chunk: AnyChunk): void {
    try {
      this.lines.push(
        `${this.graph.storage.serializer.encode(this.omitUntracked(chunk), `the ${chunk.type} chunk`)}\n`,
      );
    } catch (error) {
      if (!(error instanceof GraphError)) throw error;
      this.encodingError ??= error;
      return this.token?.cancel(error);
    }
    this.unstored++;
    if (this.lines.length === 1) this.stored = markHandled(this.stored.then(() => this.store()));
  }

  waitForReader(): Promise<void> | undefined {
    return this.unstored < MAX_UNSTORED || this.token?.reason ? undefined : this.stored.catch(noop);
  }

  private async store(): Promise<void> {
    const lines = this.lines.splice(0);
    await this.graph.storage.scratch.write(this.args.log, splitText(lines.join(""))).catch((error) => {
      this.token?.cancel(error);
      throw error;
    });
    this.unstored -= lines.length;
  }

  private omitUntracked(chunk: AnyChunk): AnyChunk {
    const { type, data, path } = chunk;
    const omit = (values: unknown): unknown => this.graph.hosted.findSubgraph(path)?.omitUntracked(values) ?? values;
    if (type === "values" || type === "updates") return { ...chunk, data: omit(data) };
    if (type !== "tasks" || !isPlainObject(data) || !Array.isArray(data.updates)) return chunk;
    return { ...chunk, data: { ...data, updates: data.updates.map(omit) } };
  }
}

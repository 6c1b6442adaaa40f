import { Command } from "../../core/command.js";
import { GraphError, getMessage } from "../../core/errors.js";
import type { Json } from "../../core/json.js";
import { Overwrite } from "../../core/overwrite.js";
import type { ThreadMetadata } from "../../index.js";
import type { HostedGraph } from "../../integration/index.js";
import type { ActionOrigin, EditAction, RunAction } from "../protocol.js";
import type { Workspace } from "./workspace.js";

/** What the page can do to a thread. */
export class ThreadActions {
  constructor(
    private readonly workspace: Workspace,
    private readonly graph: HostedGraph,
    private readonly threadId: string,
    /** The thread's owner and graph, as `stepgraph/server` stores them. */
    private readonly metadata: ThreadMetadata,
  ) {}

  /** Resolves when the run starts its first task or ends, and rejects if it is refused. The page polls for the rest. */
  start({ input, answers, ...origin }: ActionOrigin & RunAction): Promise<unknown> {
    const resume =
      answers && Object.fromEntries(Object.entries(answers).map(([id, tree]) => [id, this.decodeValue(tree)]));
    const start = input ? this.decodeValue(input.value) : resume ? new Command({ resume: resume as never }) : null;
    const options = {
      ...this.toRunOptions(origin),
      metadata: this.metadata,
      recursionLimit: this.workspace.recursionLimit,
      discardPause: input !== undefined,
    };
    return new Promise((resolve, reject) => {
      const task = (_: unknown, next: () => Promise<unknown>): Promise<unknown> => {
        resolve(undefined);
        return next();
      };
      this.graph.invoke(start, this.workspace.monitor.track({ ...options, hooks: [{ task }] })).then(resolve, reject);
    });
  }

  /** Sets keys to the values that were typed, which no reducer then sees. */
  async edit({ values, emptied, asNode, ...origin }: ActionOrigin & EditAction): Promise<void> {
    const writes = Object.entries(values).map(([key, tree]) => {
      const isReduced = this.graph.keys.get(key)?.kind === "reducer";
      return [key, isReduced ? new Overwrite(this.decodeValue(tree)) : this.decodeValue(tree)];
    });
    const update = Object.fromEntries([...writes, ...emptied.map((key) => [key, undefined])]);
    const { threadId, checkpointId, context } = this.toRunOptions(origin);
    await this.graph.updateState({ threadId, checkpointId }, update, { asNode, context });
  }

  private toRunOptions({ checkpointId, context }: ActionOrigin) {
    return { threadId: this.threadId, checkpointId, context: this.workspace.mergeContext(this.decodeValue(context)) };
  }

  private decodeValue(tree: Json | undefined): unknown {
    try {
      return tree === undefined ? undefined : this.graph.createCodec(this.threadId).decode(tree);
    } catch (error) {
      const fix =
        'An object whose only key starts with $ stands for a type. Write a plain one as {"$object": [key, value]}';
      throw new GraphError("INVALID_INPUT", `The value cannot be read: ${getMessage(Object(error).cause)}. ${fix}.`);
    }
  }
}

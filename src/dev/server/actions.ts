import { Command } from "../../core/command.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { Overwrite } from "../../core/overwrite.js";
import { decode } from "../../durable/codec/decode.js";
import type { Json } from "../../durable/codec/json.js";
import type { ThreadMetadata } from "../../durable/log/thread-log.js";
import type { Compiled } from "../../graph/compiled.js";
import type { EditOrder, Origin, RunOrder } from "../protocol.js";
import type { Workspace } from "./workspace.js";

/** What the page can do to a thread. */
export class Actions {
  constructor(
    private readonly workspace: Workspace,
    private readonly graph: Compiled,
    private readonly threadId: string,
    /** What tells the server whose thread this is. */
    private readonly metadata: ThreadMetadata,
  ) {}

  /** Settles once the run is under way, or has been refused. From then on, the thread tells how it goes. */
  start({ input, answers, ...origin }: Origin & RunOrder): Promise<unknown> {
    const resume = answers && Object.fromEntries(Object.entries(answers).map(([id, tree]) => [id, this.valueOf(tree)]));
    const start = input ? this.valueOf(input.value) : resume ? new Command({ resume: resume as never }) : null;
    const options = {
      ...this.optionsOf(origin),
      metadata: this.metadata,
      recursionLimit: this.workspace.recursionLimit,
      discardPause: input !== undefined,
    };
    return new Promise((started, refused) => {
      const task = (_: unknown, next: () => Promise<unknown>): Promise<unknown> => {
        started(undefined);
        return next();
      };
      this.graph.invoke(start, { ...options, hooks: [{ task }] }).then(started, refused);
    });
  }

  /** Sets keys to the values that were typed, which no reducer then sees. */
  async edit({ values, emptied, asNode, ...origin }: Origin & EditOrder): Promise<void> {
    const writes = Object.entries(values).map(([key, tree]) => {
      const isReduced = this.graph["~program"].keys.get(key)?.kind === "reducer";
      return [key, isReduced ? new Overwrite(this.valueOf(tree)) : this.valueOf(tree)];
    });
    const update = Object.fromEntries([...writes, ...emptied.map((key) => [key, undefined])]);
    const { threadId, checkpointId, context } = this.optionsOf(origin);
    await this.graph.updateState({ threadId, checkpointId }, update, { asNode, context });
  }

  private optionsOf({ checkpointId, context }: Origin) {
    return { threadId: this.threadId, checkpointId, context: this.workspace.contextWith(this.valueOf(context)) };
  }

  private valueOf(tree: Json | undefined): unknown {
    try {
      return decode(tree as Json, this.graph["~program"].checkpointer!["~threads"].codecs);
    } catch (error) {
      const fix =
        'An object whose only key starts with $ stands for a type. Write a plain one as {"$object": [key, value]}';
      throw new GraphError("INVALID_INPUT", `The value cannot be read: ${getMessage((error as Error).cause)}. ${fix}.`);
    }
  }
}

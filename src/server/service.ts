import type { AnyRunOptions } from "../integration/index.js";
import type { Assistant } from "./assistant.js";
import { NotFoundError } from "./errors.js";
import type { HandlerSettings } from "./options.js";
import { RunStore } from "./runs/run-store.js";
import { ThreadStore } from "./thread-store.js";

/** How the inspector follows what clients of the API do. */
export interface ServiceObserver {
  /** May add hooks and a signal to the options of a run on a thread. */
  trackRun<Options extends AnyRunOptions>(options: Options): Options;
  onThreadDeleted(threadId: string): void;
}

/** All that one handler holds, for its routes to share. */
export class GraphService {
  readonly threads: ThreadStore;
  readonly runs = new RunStore();

  constructor(
    readonly settings: HandlerSettings,
    readonly assistants: ReadonlyMap<string, Assistant>,
    readonly observer?: ServiceObserver,
  ) {
    this.threads = new ThreadStore(assistants);
  }

  getAssistant(id: string): Assistant {
    const assistant = this.assistants.get(id);
    if (!assistant) throw new NotFoundError("assistant", id);
    return assistant;
  }
}

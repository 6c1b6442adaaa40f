import type { Assistant } from "./assistant.js";
import { NotFoundError } from "./errors.js";
import type { HandlerSettings } from "./options.js";
import { RunStore } from "./runs.js";
import { ThreadStore } from "./thread-store.js";

/** All that one handler holds, for its routes to share. */
export class GraphService {
  readonly threads: ThreadStore;
  readonly runs = new RunStore();

  constructor(
    readonly settings: HandlerSettings,
    readonly assistants: ReadonlyMap<string, Assistant>,
  ) {
    this.threads = new ThreadStore(assistants);
  }

  getAssistant(id: string): Assistant {
    const assistant = this.assistants.get(id);
    if (!assistant) throw new NotFoundError("assistant", id);
    return assistant;
  }
}

import type { Assistant } from "./assistant.js";
import { notFound } from "./errors.js";
import type { Settings } from "./options.js";
import { Runs } from "./runs.js";
import { ThreadStore } from "./thread-store.js";

/** All that one handler holds, for its routes to share. */
export class Service {
  readonly threads: ThreadStore;
  readonly runs = new Runs();

  constructor(
    readonly settings: Settings,
    readonly assistants: ReadonlyMap<string, Assistant>,
  ) {
    this.threads = new ThreadStore(assistants);
  }

  assistant(id: string): Assistant {
    const assistant = this.assistants.get(id);
    if (!assistant) throw notFound("assistant", id);
    return assistant;
  }
}

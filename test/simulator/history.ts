import type { Snapshot } from "stepgraph";
import { Process } from "./process.js";
import type { World } from "./world.js";

/** The checkpoints of one thread as they were first shown, to hold against what they read as later. */
export class History {
  /** Whether some may be gone. */
  isPruned = false;
  /** For each version of the program, since each shows them in its own way. */
  private readonly shown = [new Map<string, string>(), new Map<string, string>()] as const;

  constructor(
    private readonly world: World,
    private readonly threadId: string,
  ) {}

  note(snapshot: Snapshot, version: number): void {
    const [shown, text] = [this.shown[version]!, JSON.stringify(snapshot)];
    const first = shown.get(snapshot.checkpointId) ?? text;
    shown.set(snapshot.checkpointId, first);
    if (first !== text) this.world.report("checkpoints", `a checkpoint has changed from\n${first} to\n${text}`);
  }

  /** Reads them all again, in a process that has nothing cached. */
  async verify(): Promise<void> {
    for (const [version, shown] of this.shown.entries()) {
      const reader = new Process(this.world, version, true);
      for (const checkpointId of shown.keys()) {
        try {
          this.note(await reader.graph.getState({ threadId: this.threadId, checkpointId }), version);
        } catch (error: any) {
          if (!this.isPruned || error.code !== "UNKNOWN_CHECKPOINT")
            this.world.report("checkpoints", `a checkpoint can no longer be read: ${error.message}`);
        }
      }
    }
  }
}

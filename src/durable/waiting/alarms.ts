import { CancellationToken } from "../../core/cancellation.js";
import type { JsonObject } from "../../core/json.js";
import { ALARM_PREFIX, toThreadPage } from "../log/checks.js";
import { toRecord } from "../log/record.js";
import type { ThreadMetadata } from "../log/thread-log.js";
import type { ThreadManager } from "../log/thread-manager.js";

const ALARMS_PER_PAGE = 200;

/** What to store for an alarm. */
export interface AlarmUpdate<State> {
  readonly state: State;
  /** When it is next due, and for the runners of which graph. */
  readonly at: number | undefined;
  readonly graph: string;
  /** Lets `list` find it. */
  readonly tags?: ThreadMetadata | undefined;
}

/**
 * Small records that fall due, such as schedules. Each is a hidden thread with one record, so the query that finds due
 * threads finds it too, and its lease lets one runner at a time work on it.
 */
export class Alarms<State> {
  constructor(private readonly threads: ThreadManager) {}

  /** The alarm that a due thread stands for, if it stands for one. */
  static parseId(threadId: string): string | undefined {
    return threadId.startsWith(ALARM_PREFIX) ? threadId.slice(ALARM_PREFIX.length) : undefined;
  }

  async read(id: string): Promise<State | undefined> {
    return (await this.threads.loadLatest(ALARM_PREFIX + id))?.document as State | undefined;
  }

  /**
   * Replaces an alarm's state under its lease. `change` gets the time by the database's clock, and gives nothing for one that is gone.
   * Unless it `waits`, this throws `THREAD_BUSY` if another holds the alarm.
   */
  async update(
    id: string,
    lease: { readonly wait: boolean; readonly leaseMs: number | undefined },
    change: (state: State | undefined, now: number) => Promise<AlarmUpdate<State> | undefined>,
  ): Promise<void> {
    const threadId = ALARM_PREFIX + id;
    const { held, loaded } = await this.threads.hold(threadId, { ...lease, cancel: new CancellationToken() });
    try {
      const update = await change(loaded.seq > 0 ? (loaded.document as State) : undefined, held.now());
      if (!update) return await held.release({ wake: {} });
      const { state, at, graph, tags: metadata } = update;
      const seq = loaded.seq + 1;
      const record = toRecord({ seq, base: seq, shows: 0, edits: [["set", [], state as JsonObject]] });
      await held.append({ records: [record], status: "done", metadata, release: true, wake: { graph, at } });
      if (at !== undefined) this.threads.announceDue(threadId, at - held.now());
      await this.threads.log.truncate(threadId, record, record.text);
    } catch (error) {
      await held.release();
      throw error;
    }
  }

  async remove(id: string): Promise<void> {
    const held = await this.threads.acquire(ALARM_PREFIX + id, { wait: true, cancel: new CancellationToken() });
    await held.remove();
  }

  /** The alarms that have these tags, by id. */
  async *list(tags: ThreadMetadata): AsyncGenerator<[id: string, state: State]> {
    for (let after = ALARM_PREFIX; ; ) {
      const page = await this.threads.log.list(toThreadPage({ after, metadata: tags }, ALARMS_PER_PAGE));
      for (const { threadId } of page) {
        const id = Alarms.parseId(threadId);
        if (id === undefined) return;
        const state = await this.read(id);
        if (state) yield [id, state];
        after = threadId;
      }
      if (page.length < ALARMS_PER_PAGE) return;
    }
  }
}

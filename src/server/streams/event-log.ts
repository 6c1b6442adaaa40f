import { noop } from "../../core/promise.js";
import { toJson } from "../json.js";
import type { RecordedMode } from "./modes.js";

/** How many characters of its latest events a run keeps, for clients that join or reconnect. */
const MAX_KEPT_SIZE = 8 * 2 ** 20;
/** A run that is carried on numbers its events from the time, so ids rise although no server knows the last. */
const IDS_PER_MS = 1_000;
/** Two ids that are further apart are from different attempts. */
const MAX_COUNTED_GAP = 1e9;

/** One server-sent event. */
export interface LoggedEvent {
  readonly id: number;
  readonly text: string;
  /** An event without a mode goes to every client of the run's own stream. */
  readonly mode?: RecordedMode | undefined;
  /** Where it belongs in a thread's stream. */
  readonly channel?: string;
  readonly namespace?: readonly string[];
  /** It repeats a subgraph's event at the top, for the clients that do not read so deep. */
  readonly isCopy?: boolean;
}

/** Gets the events of a log. */
export interface Listener {
  /** Whether it is so far behind that the run should wait. */
  readonly needsDrain: boolean;
  onEvent(event: LoggedEvent): void;
  onEnd(): void;
}

/** One run's events in this process: it sends them to any number of listeners, and keeps the latest. */
export class EventLog {
  /** How many characters it keeps. */
  size = 0;
  nextId = 0;
  /** How many events it has had. */
  count = 0;
  /** Whether events are kept once they have been sent. */
  isResumable = true;
  private isEnded = false;
  /** The latest events, by their place in the log. */
  private readonly kept = new Map<number, LoggedEvent>();
  private lastDroppedId = -1;
  private readonly listeners = new Set<Listener>();
  private resolveDrain = noop;

  constructor(
    /** The modes that are recorded. */
    readonly modes: ReadonlySet<RecordedMode>,
  ) {}

  get hasListeners(): boolean {
    return this.listeners.size > 0;
  }

  /** Whether some listener is too far behind, so that the run should wait. */
  get needsDrain(): boolean {
    for (const listener of this.listeners) if (listener.needsDrain) return true;
    return false;
  }

  /** Goes on with ids above all that an earlier attempt at the run can have given. */
  skipToNow(): void {
    this.nextId = Math.max(this.nextId, Date.now() * IDS_PER_MS);
  }

  /** Drops what is kept, for a run whose only client has had that. */
  stopKeeping(): void {
    this.isResumable = false;
    while (this.kept.size > 0) this.dropOldest();
  }

  publish(name: string, data: unknown, mode?: RecordedMode): void {
    this.append({ text: `event: ${name}\ndata: ${toJson(data)}\nid: ${this.nextId}\n\n`, mode });
  }

  /** Adds an event. One from another server has its id already, and is ignored if the log has passed that. */
  append(given: Omit<LoggedEvent, "id"> & { readonly id?: number }): void {
    const event = { id: this.nextId, ...given };
    if (event.id < this.nextId || this.isEnded) return;
    this.nextId = event.id + 1;
    for (const listener of this.listeners) listener.onEvent(event);
    this.kept.set(this.count++, event);
    this.size += event.text.length;
    if (!this.isResumable) this.dropOldest();
    while (this.size > MAX_KEPT_SIZE && this.kept.size > 1) this.dropOldest();
  }

  /** Resolves when any listener reads or leaves, or on `wake()`. Check `needsDrain` again afterwards. */
  waitForDrain(): Promise<void> {
    return new Promise((resolve) => {
      this.resolveDrain = resolve;
    });
  }

  wake(): void {
    this.resolveDrain();
  }

  end(): void {
    this.isEnded = true;
    for (const listener of this.listeners) listener.onEnd();
    this.listeners.clear();
  }

  /** Sends a listener the events after one, up to the end. A `gap` event stands for those that are no longer kept. */
  subscribe(listener: Listener, lastEventId: number): () => void {
    const count = this.lastDroppedId - lastEventId;
    if (count > 0) listener.onEvent(createGap(this.lastDroppedId, count < MAX_COUNTED_GAP ? count : null));
    for (const event of this.kept.values()) if (event.id > lastEventId) listener.onEvent(event);
    if (this.isEnded) listener.onEnd();
    else this.listeners.add(listener);
    return () => {
      this.listeners.delete(listener);
      this.wake();
    };
  }

  private dropOldest(): void {
    const oldest = this.count - this.kept.size;
    const { id = -1, text = "" } = this.kept.get(oldest) ?? {};
    this.kept.delete(oldest);
    this.lastDroppedId = id;
    this.size -= text.length;
  }
}

/** The event that stands for events which a client will never get. Their number may be unknown. */
function createGap(id: number, missed: number | null): LoggedEvent {
  return { id, text: `event: gap\ndata: ${toJson({ missed })}\n\n` };
}

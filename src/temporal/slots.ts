import type { ActivitySlotInfo, CustomSlotSupplier, SlotPermit } from "@temporalio/worker";

/**
 * A fixed number of slots, of which a run frees its own while it waits for queued tasks. Those tasks can then always
 * start, however many runs wait, and whichever queues wait for each other.
 */
export class ActivitySlots implements CustomSlotSupplier<ActivitySlotInfo> {
  readonly type = "custom";
  private readonly waiting = new Set<() => void>();

  constructor(private free: number) {}

  reserveSlot(_: unknown, signal: AbortSignal): Promise<SlotPermit> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const grant = (): void => resolve({});
      signal.addEventListener("abort", () => this.waiting.delete(grant) && reject(signal.reason), { once: true });
      this.waiting.add(grant);
      this.add(0);
    });
  }

  tryReserveSlot(): null {
    return null;
  }

  markSlotUsed(): void {}

  releaseSlot(): void {
    this.add(1);
  }

  /** Frees slots, or takes them back. One that is in use by then is owed, since a run must not wait for it. */
  add(count: number): void {
    this.free += count;
    for (const grant of this.waiting) {
      if (this.free <= 0) return;
      this.free--;
      this.waiting.delete(grant);
      grant();
    }
  }
}

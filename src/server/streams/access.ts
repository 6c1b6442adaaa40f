import { NotFoundError } from "../errors.js";
import type { GraphService } from "../service.js";
import { isOnThread, type OwnedThread } from "../thread-store.js";

/** Calls back if a guest loses a thread before the signal aborts. Its owner keeps it for as long as it has runs. */
export function onAccessLost(
  service: GraphService,
  user: string,
  first: OwnedThread | undefined,
  signal: AbortSignal,
  onLost: (error: NotFoundError) => void,
): void {
  if (!first || first.owner === user) return;
  const watch = async (): Promise<void> => {
    for (let thread: OwnedThread | undefined = first; thread && isOnThread(first.identity, thread); ) {
      await service.getWatcher(thread).waitForChange(thread.info, signal);
      if (signal.aborted) return;
      thread = await service.threads.find(user, first.id).catch((error) => void service.settings.onError(error));
    }
    onLost(new NotFoundError("thread", first.id));
  };
  void watch();
}

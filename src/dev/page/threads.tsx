import { useState } from "preact/hooks";
import type { ThreadRow } from "../protocol.js";
import { fetchJson, post, toUrl } from "./api.js";
import { formatTime } from "./format.js";
import { VirtualList } from "./list.js";
import { useLive } from "./live.js";
import { navigate } from "./location.js";
import { Badge, ErrorAlert, useAction } from "./parts.js";

const THREADS_PER_PAGE = 200;
/** Its first group is enough to tell threads apart. */
const UUID = /^([\da-f]{8})(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** A graph's threads, the newest first. */
export function ThreadsPane({ graph, thread }: { graph: string; thread: string | undefined }) {
  const [limit, setLimit] = useState(THREADS_PER_PAGE);
  const { value: threads = [] } = useLive(() => fetchJson<ThreadRow[]>(toUrl("threads", { graph, limit })), [limit]);
  const { runAction, error } = useAction();
  const remove = async (): Promise<void> => {
    if (!confirm("Delete this thread, with all its steps?")) return;
    await post(toUrl("delete", { graph, thread }));
    navigate({ graph });
  };
  return (
    <section class="pane threads" aria-label="Threads">
      <header>
        <h2>Threads</h2>
        {thread && (
          <button type="button" class="quiet" aria-label="Delete thread" onClick={() => runAction(remove)}>
            Delete
          </button>
        )}
        <button type="button" onClick={() => navigate({ graph })}>
          New thread
        </button>
      </header>
      <ErrorAlert text={error} />
      {threads.length === 0 && <p class="nothing">Each run that you start is kept here.</p>}
      <VirtualList
        label="Threads"
        items={threads}
        chosen={threads.findIndex(({ id }) => id === thread)}
        choose={({ id }) => navigate({ graph, thread: id })}
      >
        {({ id, status, updatedAt }) => (
          <>
            <div class="lines">
              <span class="title" title={id}>
                {id.replace(UUID, "$1")}
              </span>
              <span class="note">{formatTime(updatedAt)}</span>
            </div>
            <Badge status={status} />
          </>
        )}
      </VirtualList>
      {threads.length === limit && (
        <button type="button" class="link" onClick={() => setLimit(limit * 2)}>
          Show older threads
        </button>
      )}
    </section>
  );
}

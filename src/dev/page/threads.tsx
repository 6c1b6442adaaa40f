import { useState } from "preact/hooks";
import type { ThreadRow } from "../protocol.js";
import { ask, post, urlOf } from "./api.js";
import { List } from "./list.js";
import { useLive } from "./live.js";
import { Badge, Problem, useAttempt } from "./parts.js";
import { goTo } from "./place.js";
import { when } from "./words.js";

const PAGE = 200;
/** Its first group is enough to tell threads apart. */
const UUID = /^([\da-f]{8})(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** A graph's threads, the newest first. */
export function Threads({ graph, thread }: { graph: string; thread: string | undefined }) {
  const [limit, setLimit] = useState(PAGE);
  const { value: threads = [] } = useLive(() => ask<ThreadRow[]>(urlOf("threads", { graph, limit })), [limit]);
  const { attempt, error } = useAttempt();
  const remove = async (): Promise<void> => {
    if (!confirm("Delete this thread, with all its steps?")) return;
    await post(urlOf("delete", { graph, thread }));
    goTo({ graph });
  };
  return (
    <section class="pane threads" aria-label="Threads">
      <header>
        <h2>Threads</h2>
        {thread && (
          <button type="button" class="quiet" aria-label="Delete thread" onClick={() => attempt(remove)}>
            Delete
          </button>
        )}
        <button type="button" onClick={() => goTo({ graph })}>
          New thread
        </button>
      </header>
      <Problem text={error} />
      {threads.length === 0 && <p class="nothing">Each run that you start is kept here.</p>}
      <List
        label="Threads"
        items={threads}
        chosen={threads.findIndex(({ id }) => id === thread)}
        choose={({ id }) => goTo({ graph, thread: id })}
      >
        {({ id, status, updatedAt }) => (
          <>
            <div class="lines">
              <span class="title" title={id}>
                {id.replace(UUID, "$1")}
              </span>
              <span class="note">{when(updatedAt)}</span>
            </div>
            <Badge status={status} />
          </>
        )}
      </List>
      {threads.length === limit && (
        <button type="button" class="link" onClick={() => setLimit(limit * 2)}>
          Show older threads
        </button>
      )}
    </section>
  );
}

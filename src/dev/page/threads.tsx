import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { MAX_THREADS, type ThreadList, type ThreadRowStatus } from "../protocol.js";
import { fetchJson, post, toUrl } from "./api.js";
import { graphChanges, threadChanges } from "./connection.js";
import { formatTime } from "./format.js";
import { useAction } from "./gate.js";
import { VirtualList } from "./list.js";
import { useLive } from "./live.js";
import { navigate } from "./location.js";
import { useOpenThread } from "./open-thread.js";
import { Badge, ErrorAlert } from "./parts.js";
import { getSaved, useStore } from "./store.js";

const THREADS_PER_PAGE = 100;
const MAX_POLLED_THREADS = 1_000;
const STATUSES: readonly ThreadRowStatus[] = ["running", "paused", "failed", "cancelled", "pending", "done", "empty"];
/** Its first group is enough to tell threads apart. */
const UUID = /^([\da-f]{8})(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** A graph's threads, the latest to be active first. `isShown` says that the address names one of them. */
export function ThreadsPane({ isShown }: { isShown: boolean }) {
  const { name: graph, thread, readOnly } = useOpenThread();
  const search = getSaved<{ text: string; status: string }>([graph, "search"]);
  const { text = "", status = "" } = useStore(search) ?? {};
  const [limit, setLimit] = useState(THREADS_PER_PAGE);
  const url = toUrl("threads", { graph, text, status: status || undefined, limit });
  // A search or a long list reads many threads, so on a real database it is not repeated at each poll.
  const changes = readOnly && (text || limit > MAX_POLLED_THREADS) ? graphChanges : threadChanges;
  const loaded = useLive<ThreadList>(url, (_, signal) => fetchJson(url, { signal }), changes);
  const { threads = [], hasMore, searched } = loaded.value ?? loaded.stale ?? {};
  const setSearch = (change: object): void => {
    search.set({ text, status, ...change });
    setLimit(THREADS_PER_PAGE);
  };

  // The End key has all threads loaded, and then chooses the last, unless the user has gone elsewhere meanwhile.
  const seeksEnd = useRef(false);
  const seekEnd = (): void => {
    seeksEnd.current = true;
    setLimit(MAX_THREADS);
  };
  useLayoutEffect(() => {
    seeksEnd.current = false;
  }, [graph, thread, text, status]);
  useLayoutEffect(() => {
    const last = loaded.value?.threads.at(-1);
    if (!seeksEnd.current || !last || limit < MAX_THREADS) return;
    seeksEnd.current = false;
    navigate({ graph, thread: last.id });
  }, [loaded.value]);

  const { runAction, error, clearError } = useAction();
  useEffect(clearError, [thread]);
  const remove = async (): Promise<void> => {
    await post(toUrl("delete", { graph, thread }));
    navigate({ graph });
  };
  return (
    <section class="pane threads" aria-label="Threads" aria-busy={!loaded.value && !loaded.error} tabIndex={-1}>
      <header>
        <h2>Threads</h2>
        {isShown && !readOnly && (
          <button
            type="button"
            class="quiet"
            aria-label="Delete thread"
            onClick={() => confirm("Delete this thread, with all its steps?") && runAction(remove)}
          >
            Delete
          </button>
        )}
        {!readOnly && (
          <button type="button" onClick={() => navigate({ graph })}>
            New thread
          </button>
        )}
      </header>
      <search class="filters">
        <input
          type="search"
          aria-label="Search threads"
          placeholder="Input, id or key=value"
          value={text}
          onInput={({ currentTarget }) => setSearch({ text: currentTarget.value })}
        />
        <select
          aria-label="Filter threads by status"
          value={status}
          onChange={({ currentTarget }) => setSearch({ status: currentTarget.value })}
        >
          <option value="">All</option>
          {STATUSES.map((one) => (
            <option key={one}>{one}</option>
          ))}
        </select>
      </search>
      <ErrorAlert error={error ?? loaded.error} />
      {loaded.value?.threads.length === 0 && (
        <p class="nothing">
          {text || status
            ? "No thread matches."
            : readOnly
              ? "There is no thread."
              : "Each run that you start is kept here."}
        </p>
      )}
      <VirtualList
        key={`${text} ${status}`}
        label="Threads"
        items={threads}
        chosen={threads.findIndex(({ id }) => id === thread)}
        choice={thread}
        choose={({ id }) => navigate({ graph, thread: id })}
        onNearEnd={() => hasMore && threads.length === limit && setLimit(limit * 2)}
        onEnd={hasMore && limit < MAX_THREADS ? seekEnd : undefined}
      >
        {({ id, status, updatedAt, glimpse }) => (
          <>
            <div class="lines" title={`${glimpse}\n${id}`.trim()}>
              <span class={glimpse ? "" : "note"}>{glimpse || "No input"}</span>
              <span class="note">
                {formatTime(updatedAt)} · <code>{id.replace(UUID, "$1")}</code>
              </span>
            </div>
            <Badge status={status} />
          </>
        )}
      </VirtualList>
      {searched && (
        <p class="nothing">Only the latest {searched.toLocaleString()} were searched. A whole id finds any.</p>
      )}
    </section>
  );
}

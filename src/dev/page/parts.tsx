import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { RefusalView, ThreadRowStatus } from "../protocol.js";

export function Badge({ status, lead = "" }: { status: ThreadRowStatus; lead?: string }) {
  return <span class={`badge ${status}`}>{lead + status}</span>;
}

export function ErrorAlert({ error }: { error: Pick<RefusalView, "message" | "stack"> | undefined }) {
  return error ? (
    <div class="problem" role="alert">
      {error.message}
      {error.stack && <pre class="well">{error.stack}</pre>}
    </div>
  ) : null;
}

/** Says that the page cannot show or do what was expected, with the ways on. */
export function Notice({ text, children }: { text: string; children?: ComponentChildren }) {
  return (
    <div class="card paused notice" role="alert">
      <p>{text}</p>
      {children && <div class="buttons">{children}</div>}
    </div>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="section" aria-label={title} tabIndex={-1}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** The first items of a list, and a button for more. Each press doubles them, so a huge list costs nothing unasked. */
export function TruncatedList<T>(props: {
  of: readonly T[];
  first: number;
  children(item: T, index: number): ComponentChildren;
}) {
  const [limit, setLimit] = useState(props.first);
  const hidden = props.of.length - limit;
  return (
    <>
      {props.of.slice(0, limit).map(props.children)}
      {hidden > 0 && (
        <button type="button" class="link" onClick={() => setLimit(Math.max(limit * 2, 50))}>
          Show more ({hidden.toLocaleString()} left)
        </button>
      )}
    </>
  );
}

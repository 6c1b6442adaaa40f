import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { getMessage } from "../../core/errors.js";
import type { ThreadRowStatus } from "../protocol.js";

export function Badge({ status, lead = "" }: { status: ThreadRowStatus; lead?: string }) {
  return <span class={`badge ${status}`}>{lead + status}</span>;
}

export function ErrorAlert({ text }: { text: string | undefined }) {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="section" aria-label={title}>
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

/** Runs what a button or a form asks for, one at a time, and keeps the reason if it is refused. */
export function useAction() {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  const runAction = async (work: () => unknown): Promise<void> => {
    if (busy) return;
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (thrown) {
      setState({ error: getMessage(thrown) });
    }
  };
  return { runAction, error };
}

/** A form that is also sent by Ctrl+Enter, and shows why it was refused. */
export function Form(props: {
  label: string;
  send(button?: string): unknown;
  buttons: ComponentChildren;
  children: ComponentChildren;
}) {
  const { runAction, error } = useAction();
  return (
    <form
      aria-label={props.label}
      onSubmit={(event) => {
        event.preventDefault();
        runAction(() => props.send(event.submitter?.getAttribute("value") ?? undefined));
      }}
      onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
        if (key === "Enter" && (ctrlKey || metaKey)) currentTarget.querySelector<HTMLElement>("[data-usual]")?.click();
      }}
    >
      {props.children}
      <div class="ending">
        <div class="buttons">{props.buttons}</div>
        <ErrorAlert text={error} />
      </div>
    </form>
  );
}

import { type ComponentChildren, createContext } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { FieldProblem, RefusalView } from "../protocol.js";
import { formatCount, formatJsonPath } from "./format.js";
import { useAction } from "./gate.js";
import { ErrorAlert } from "./parts.js";

/** What is wrong with the fields within. */
export const Problems = createContext<readonly FieldProblem[]>([]);

interface FormProps {
  readonly label: string;
  /** The names of its fields, or nothing if one field holds the whole value. */
  readonly fields: readonly string[] | undefined;
  /** What was typed cannot be read yet, because its type is still being looked up. The form is sent once it can. */
  readonly waits?: boolean;
  send(button?: string): unknown;
  readonly buttons: ComponentChildren;
  readonly children: ComponentChildren;
}

/** A form that is also sent by Ctrl+Enter, and shows why it was refused. */
export function Form({ label, fields, waits, send, buttons, children }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const { runAction, error } = useAction();
  const [queued, setQueued] = useState<{ button: string | undefined; fields: string }>();
  const submit = (button: string | undefined): void => {
    setQueued(waits ? { button, fields: String(fields) } : undefined);
    if (!waits) runAction(() => send(button));
  };
  useEffect(() => {
    if (!queued || waits) return;
    if (queued.fields === String(fields)) return submit(queued.button);
    setQueued(undefined);
    runAction(() => Promise.reject(new Error("Nothing was sent: by its type, this takes another form. Fill that in.")));
  }, [waits]);
  useEffect(() => form.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus(), [error]);

  const hasField = ({ inContext, path }: FieldProblem): boolean =>
    !inContext && (!fields || fields.includes(String(path[0])));
  return (
    <form
      ref={form}
      aria-label={label}
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.submitter?.getAttribute("value") ?? undefined);
      }}
      // What is sent has to be what the form held when it was told to.
      onInput={() => setQueued(undefined)}
      onKeyDown={(event) => {
        if (event.key !== "Enter" || event.isComposing || !isSendKey(event)) return;
        event.preventDefault();
        const usual = form.current?.querySelector<HTMLElement>("[data-usual]");
        if (usual && !event.repeat) form.current?.requestSubmit(usual);
      }}
    >
      <Problems.Provider value={error?.problems?.filter(hasField) ?? []}>{children}</Problems.Provider>
      <div class="ending">
        <div class="buttons">{buttons}</div>
        {queued && <output class="note">Reading the types from the source. It is sent in a moment.</output>}
        <ErrorAlert error={error && summarize(error, hasField)} />
      </div>
    </form>
  );
}

function isSendKey({ ctrlKey, metaKey, shiftKey, target }: KeyboardEvent): boolean {
  const isOneLine = target instanceof Element && target.matches("input, [enterkeyhint=send]");
  return ctrlKey || metaKey || (isOneLine && !shiftKey);
}

/** A problem stands beside its field. The alert counts those, and spells out the others. */
function summarize(error: RefusalView, hasField: (problem: FieldProblem) => boolean): RefusalView {
  if (!error.problems) return error;
  const count = new Set(error.problems.filter(hasField).map(({ path }) => path[0])).size;
  const others = error.problems
    .filter((problem) => !hasField(problem))
    .map(({ inContext, path, message }) => [formatJsonPath(inContext ? ["context", ...path] : path), message])
    .map((parts) => parts.filter(Boolean).join(": "));
  return { message: [...(count > 0 ? [`Correct ${formatCount(count, "field")}.`] : []), ...others].join("\n") };
}

import type { ComponentChildren } from "preact";
import { type FormDraft, hasUntypedText, readCompleteForm, readForm, toFormFields } from "./draft.js";
import { Fields } from "./fields.js";
import { Form } from "./form.js";
import { ActionButton } from "./gate.js";
import { type StepOrigin, useDraft, useOpenThread } from "./open-thread.js";

/** Starts a turn. The form of a new thread keeps its text, since the same input is often tried again. */
export function InputForm(props: { origin?: StepOrigin; onSent?(): void; children?: ComponentChildren }) {
  const { graph, thread, send } = useOpenThread();
  const [draft, setDraft] = useDraft<FormDraft>("input");
  const fields = toFormFields(graph.input, "input");
  const run = async (): Promise<void> => {
    // A graph's state may hold a required key from an earlier turn, which the server knows.
    const { value, problems } = (graph.keys.length > 0 ? readForm : readCompleteForm)(fields, draft);
    await send({ route: "run", body: { ...props.origin, input: { value } }, problems });
    if (thread !== undefined) setDraft(undefined);
    props.onSent?.();
  };
  return (
    <Form
      label="Input"
      fields={graph.input.properties && Object.keys(graph.input.properties)}
      waits={graph.isPartial && hasUntypedText(fields, draft)}
      send={run}
      buttons={
        <>
          <ActionButton primary usual>
            Run
          </ActionButton>
          {props.children}
          <kbd>Ctrl ↵</kbd>
        </>
      }
    >
      <Fields fields={fields} draft={draft} onChange={setDraft} />
    </Form>
  );
}

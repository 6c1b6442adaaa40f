import { useMemo } from "preact/hooks";
import { getChild, type Json } from "../../core/json.js";
import type { KeyView, StepRow } from "../protocol.js";
import { type FormDraft, type FormField, getText, readForm } from "./draft.js";
import { Control } from "./fields.js";
import { Form } from "./form.js";
import { ActionButton } from "./gate.js";
import { type StepOrigin, useDraft, useOpenThread } from "./open-thread.js";

const WRITE_HELP =
  "Its channel is your own, so an edit cannot set its value. What you type here is sent to it as a write.";
const AUTHOR_HELP = "The run goes on as if this node had written the change.";

/** An edit that has not been saved. A thread has at most one. */
export interface EditDraft {
  readonly step: Pick<StepRow, "id" | "step">;
  /** Only the texts that were changed. */
  readonly texts: FormDraft;
  /** The JSON of a node's name, or nothing. */
  readonly author: string;
}

interface EditFormProps {
  readonly step: StepRow;
  readonly values: Json;
  readonly origin: StepOrigin;
  close(): void;
  /** Carries the thread on, once the edit is saved. */
  run(): void;
}

/** Edits the state key by key. Only the keys whose text was changed are written. */
export function EditForm({ step, values, origin, close, run }: EditFormProps) {
  const { graph, send } = useOpenThread();
  const [draft, setDraft] = useDraft<EditDraft>("edit");
  const { texts = {}, author = "" } = draft ?? {};
  const stored = useMemo(() => new Map(graph.keys.map((key) => [key.name, formatKey(key, values)])), [graph, values]);
  const update = (typed: FormDraft, by: string): void => {
    const changed = Object.entries(typed).filter(([name, text]) => text !== stored.get(name));
    const next = { step: { id: step.id, step: step.step }, texts: Object.fromEntries(changed), author: by };
    setDraft(changed.length > 0 || by ? next : undefined);
  };
  const discard = (): void => {
    setDraft(undefined);
    close();
  };
  const save = async (button?: string): Promise<void> => {
    const changed = graph.keys.filter(({ name }) => getText(texts, name) !== undefined);
    if (changed.length === 0 && !author) throw new Error("Nothing has been changed.");
    const { value, problems } = readForm(changed.map(toField), texts);
    const emptied = changed.filter(({ name, takesWrites }) => !takesWrites && !getText(texts, name)?.trim());
    const edit = { values: Object(value), emptied: emptied.map(({ name }) => name) };
    await send({
      route: "edit",
      body: { ...origin, ...edit, asNode: author ? JSON.parse(author) : undefined },
      problems,
    });
    discard();
    if (button === "run") run();
  };
  return (
    <Form
      label="Edit state"
      fields={graph.keys.map(({ name }) => name)}
      waits={graph.isPartial}
      send={save}
      buttons={
        <>
          <ActionButton primary usual value="run">
            Save and run
          </ActionButton>
          <ActionButton>Save</ActionButton>
          <button type="button" onClick={discard}>
            Cancel
          </button>
          {origin.checkpointId && <span class="note">This forks the thread at step {step.step}.</span>}
        </>
      }
    >
      {graph.keys.map((key) => (
        <Control
          key={key.name}
          field={toField(key)}
          text={getText(texts, key.name) ?? stored.get(key.name) ?? ""}
          onChange={(text) => update({ ...texts, [key.name]: text }, author)}
        />
      ))}
      <Control
        field={{
          name: "as node",
          schema: { description: AUTHOR_HELP },
          required: false,
          kind: "choice",
          choices: graph.nodes,
        }}
        text={author}
        onChange={(node) => update(texts, node)}
      />
    </Form>
  );
}

function toField({ name, takesWrites, type = {} }: KeyView): FormField {
  return { name, schema: takesWrites ? { description: WRITE_HELP } : type, required: false, kind: "json" };
}

function formatKey({ name, takesWrites }: KeyView, values: Json): string {
  return takesWrites ? "" : (JSON.stringify(getChild(values, name), null, 2) ?? "");
}

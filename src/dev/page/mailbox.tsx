import { useState } from "preact/hooks";
import type { MailView, WaitView } from "../protocol.js";
import { type FormDraft, hasUntypedText, readForm, toFormFields } from "./draft.js";
import { Fields } from "./fields.js";
import { Form } from "./form.js";
import { ActionButton } from "./gate.js";
import { useDraft, useOpenThread } from "./open-thread.js";
import { Section, TruncatedList } from "./parts.js";
import { JsonTree } from "./value.js";

/** A thread's unread mail, and a form to send it more. Mail may come at any time, also during a run. */
export function Mailbox({ unread, waits }: { unread: readonly MailView[]; waits: readonly WaitView[] }) {
  const { readOnly } = useOpenThread();
  if (readOnly && unread.length === 0) return null;
  return (
    <Section title="Mail">
      {unread.length > 0 && (
        <div class="change">
          <p class="note">{unread.length.toLocaleString()} unread</p>
          <TruncatedList of={unread} first={5}>
            {({ name, data }, index) => <JsonTree key={index} name={name} tree={data} open={0} />}
          </TruncatedList>
        </div>
      )}
      {!readOnly && <MailForm awaited={waits.flatMap(({ names = [] }) => names)[0]} />}
    </Section>
  );
}

function MailForm({ awaited }: { awaited: string | undefined }) {
  const { graph, send } = useOpenThread();
  const inbox = new Map(graph.inbox);
  const [chosen, choose] = useState<string>();
  const name = [chosen, awaited, ...inbox.keys()].find((one) => one !== undefined && inbox.has(one)) ?? "";
  const [draft, setDraft] = useDraft<FormDraft>(`mail ${name}`);
  const schema = inbox.get(name) ?? {};
  const fields = toFormFields(schema, "data");
  const deliver = async (): Promise<void> => {
    const { value: data, problems } = readForm(fields, draft);
    await send({ route: "mail", body: { name, data }, problems });
    setDraft(undefined);
    choose(undefined);
  };
  const type = (typed: FormDraft): void => {
    // The form must not turn to other mail while it is being filled in.
    choose(name);
    setDraft(typed);
  };
  return (
    <Form
      label="Send mail"
      fields={schema.properties && Object.keys(schema.properties)}
      waits={graph.isPartial && hasUntypedText(fields, draft)}
      send={deliver}
      buttons={
        <ActionButton usual duringRuns primary={awaited !== undefined}>
          Send mail
        </ActionButton>
      }
    >
      <div class="field">
        <select
          aria-label="Name of the mail"
          value={name}
          onChange={({ currentTarget }) => choose(currentTarget.value)}
        >
          {graph.inbox.map(([one]) => (
            <option key={one} value={one}>
              {one}
            </option>
          ))}
        </select>
      </div>
      <Fields fields={fields} draft={draft} onChange={type} />
    </Form>
  );
}

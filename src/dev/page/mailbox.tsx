import type { MailView, WaitView } from "../protocol.js";
import { type FormDraft, hasUntypedText, readCompleteForm, toFormFields } from "./draft.js";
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
      {!readOnly && <MailForm wanted={waits.flatMap(({ names = [] }) => names)} />}
    </Section>
  );
}

/** The mail that the user has turned to. It stays until the thread waits for other mail, and longer if it has text. */
interface MailChoice {
  readonly name: string;
  readonly awaited: string | undefined;
  readonly hasText?: boolean;
}

function MailForm({ wanted }: { wanted: readonly string[] }) {
  const { graph, send } = useOpenThread();
  const [choice, choose] = useDraft<MailChoice>("mail");
  const awaited = graph.inbox.find(([one]) => wanted.includes(one))?.[0];
  const shown = choice && (choice.hasText || choice.awaited === awaited) ? choice.name : awaited;
  const [name = "", schema = {}, needsData] = graph.inbox.find(([one]) => one === shown) ?? graph.inbox[0] ?? [];
  const [draft, setDraft] = useDraft<FormDraft>(`mail ${name}`);
  const fields = toFormFields(schema, "data", needsData);
  const deliver = async (): Promise<void> => {
    const { value: data, problems } = readCompleteForm(fields, draft);
    await send({ route: "mail", body: { name, data }, problems });
    setDraft(undefined);
    choose({ name, awaited });
  };
  const type = (typed: FormDraft): void => {
    choose({ name, awaited, hasText: true });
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
          onChange={({ currentTarget }) => choose({ name: currentTarget.value, awaited })}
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

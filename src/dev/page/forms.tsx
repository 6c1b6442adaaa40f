import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { getChild, type Json } from "../../core/json.js";
import type { EditAction, FormSchema, GraphView, QuestionView, RunAction } from "../protocol.js";
import { type FormDraft, type FormField, parseJsonField, readForm } from "./draft.js";
import { Control, SchemaFields } from "./fields.js";
import { formatNodePath } from "./format.js";
import { Form } from "./parts.js";
import { JsonContents } from "./value.js";

export type SubmitRun = (action: RunAction) => Promise<unknown>;

/** Text that outlives its form, since the same input is often tried again. */
export type DraftState = readonly [FormDraft, (draft: FormDraft) => void];

export function InputForm(props: {
  schema: FormSchema;
  kept: DraftState;
  run: SubmitRun;
  children?: ComponentChildren;
}) {
  const [draft, setDraft] = props.kept;
  return (
    <Form
      label="Input"
      send={() => props.run({ input: { value: readForm(draft, props.schema, "input") } })}
      buttons={
        <>
          <button type="submit" class="primary" data-usual>
            Run
          </button>
          {props.children}
          <kbd>Ctrl ↵</kbd>
        </>
      }
    >
      <SchemaFields schema={props.schema} whole="input" draft={draft} onChange={setDraft} />
    </Form>
  );
}

export function QuestionForm({ question, run, forks }: { question: QuestionView; run: SubmitRun; forks: boolean }) {
  const { id, path, value, answer: schema } = question;
  const [draft, setDraft] = useState<FormDraft>(new Map());
  const send = (button?: string): Promise<unknown> => {
    const answer = schema.type === "boolean" ? button === "yes" : readForm(draft, schema, "answer");
    if (answer === undefined && schema.type !== "string") throw new Error("Enter an answer.");
    return run({ answers: { [id]: answer === undefined ? "" : answer } });
  };
  return (
    <div class="card paused">
      <Form
        label={`Question from ${formatNodePath(path)}`}
        send={send}
        buttons={
          <>
            {schema.type === "boolean" ? (
              <>
                <button type="submit" class="primary" value="yes">
                  Yes
                </button>
                <button type="submit" value="no">
                  No
                </button>
              </>
            ) : (
              <button type="submit" class="primary" data-usual>
                Answer
              </button>
            )}
            {forks && <span class="note">A new answer forks the thread here.</span>}
          </>
        }
      >
        <h3>
          <code>{formatNodePath(path)}</code> {forks ? "asked" : "asks"}
        </h3>
        <div class="well">
          <JsonContents tree={value} open={1} />
        </div>
        {schema.type !== "boolean" && <SchemaFields schema={schema} whole="answer" draft={draft} onChange={setDraft} />}
      </Form>
    </div>
  );
}

const JSON_FIELD: Omit<FormField, "name"> = { schema: {}, required: false, kind: "json", choices: undefined };

/** Edits the state key by key. Only the keys whose text was changed are written. */
export function EditForm(props: {
  graph: GraphView;
  values: Json;
  save(action: EditAction, thenRun: boolean): Promise<unknown>;
  children: ComponentChildren;
}) {
  const { keys, nodes } = props.graph;
  const formatKey = (key: string): string => JSON.stringify(getChild(props.values, key), null, 2) ?? "";
  const [stored] = useState<FormDraft>(() => new Map(keys.map((key) => [key, formatKey(key)])));
  const [draft, setDraft] = useState(stored);
  const [author, setAuthor] = useState("");
  const send = (button?: string): Promise<unknown> => {
    const changed = [...draft].filter(([key, text]) => text !== stored.get(key));
    const values = changed.filter(([, text]) => text.trim()).map(([key, text]) => [key, parseJsonField(key, text)]);
    const emptied = changed.filter(([, text]) => !text.trim()).map(([key]) => key);
    const asNode = author ? JSON.parse(author) : undefined;
    return props.save({ values: Object.fromEntries(values), emptied, asNode }, button === "run");
  };
  const description = "The run goes on as if this node had written the change.";
  return (
    <Form
      label="Edit state"
      send={send}
      buttons={
        <>
          <button type="submit" class="primary" value="run" data-usual>
            Save and run
          </button>
          <button type="submit">Save</button>
          {props.children}
        </>
      }
    >
      {[...draft].map(([name, text]) => (
        <Control
          key={name}
          field={{ ...JSON_FIELD, name }}
          text={text}
          onChange={(typed) => setDraft(new Map(draft).set(name, typed))}
        />
      ))}
      <Control
        field={{ name: "as node", schema: { description }, required: false, kind: "choice", choices: nodes }}
        text={author}
        onChange={setAuthor}
      />
    </Form>
  );
}

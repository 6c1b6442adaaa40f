import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { getChild, type Json } from "../../durable/codec/json.js";
import type { EditOrder, FormSchema, GraphView, Question, RunOrder } from "../protocol.js";
import { type Draft, type Field, jsonIn, valueIn } from "./draft.js";
import { Control, Fields } from "./fields.js";
import { Form } from "./parts.js";
import { Contents } from "./value.js";
import { nameOf } from "./words.js";

export type Run = (order: RunOrder) => Promise<unknown>;

/** Text that outlives its form, since the same input is often tried again. */
export type Kept = readonly [Draft, (draft: Draft) => void];

export function InputForm(props: { schema: FormSchema; kept: Kept; run: Run; children?: ComponentChildren }) {
  const [draft, setDraft] = props.kept;
  return (
    <Form
      label="Input"
      send={() => props.run({ input: { value: valueIn(draft, props.schema, "input") } })}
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
      <Fields schema={props.schema} whole="input" draft={draft} onChange={setDraft} />
    </Form>
  );
}

export function QuestionForm({ question, run, forks }: { question: Question; run: Run; forks: boolean }) {
  const { id, path, value, answer: schema } = question;
  const [draft, setDraft] = useState<Draft>(new Map());
  const send = (button?: string): Promise<unknown> => {
    const answer = schema.type === "boolean" ? button === "yes" : valueIn(draft, schema, "answer");
    if (answer === undefined && schema.type !== "string") throw new Error("Enter an answer.");
    return run({ answers: { [id]: answer === undefined ? "" : answer } });
  };
  return (
    <div class="card paused">
      <Form
        label={`Question from ${nameOf(path)}`}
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
          <code>{nameOf(path)}</code> {forks ? "asked" : "asks"}
        </h3>
        <div class="well">
          <Contents tree={value} open={1} />
        </div>
        {schema.type !== "boolean" && <Fields schema={schema} whole="answer" draft={draft} onChange={setDraft} />}
      </Form>
    </div>
  );
}

const JSON_FIELD: Omit<Field, "name"> = { schema: {}, required: false, kind: "json", choices: undefined };

/** Edits the state key by key. Only the keys whose text was changed are written. */
export function EditForm(props: {
  graph: GraphView;
  values: Json;
  save(order: EditOrder, thenRun: boolean): Promise<unknown>;
  children: ComponentChildren;
}) {
  const { keys, nodes } = props.graph;
  const textOf = (key: string): string => JSON.stringify(getChild(props.values, key), null, 2) ?? "";
  const [stored] = useState<Draft>(() => new Map(keys.map((key) => [key, textOf(key)])));
  const [draft, setDraft] = useState(stored);
  const [author, setAuthor] = useState("");
  const send = (button?: string): Promise<unknown> => {
    const changed = [...draft].filter(([key, text]) => text !== stored.get(key));
    const values = changed.filter(([, text]) => text.trim()).map(([key, text]) => [key, jsonIn(key, text)]);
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

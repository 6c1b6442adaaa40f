import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { Json } from "../../core/json.js";
import { type FormSchema, type GraphView, isAnySchema, type QuestionView } from "../protocol.js";
import { type FormDraft, type FormValue, hasUntypedText, readCompleteForm, toFormFields } from "./draft.js";
import { Fields } from "./fields.js";
import { Form } from "./form.js";
import { formatNodePath } from "./format.js";
import { ActionButton, IsRunning } from "./gate.js";
import { useDraft, useOpenThread } from "./open-thread.js";
import { JsonContents } from "./value.js";

const APPROVAL_FIELDS: FormSchema = {
  properties: { reason: { type: "string", description: "If you say no, the model is told this." } },
};

interface QuestionProps {
  readonly question: QuestionView;
  /** Its checkpoint, if that is not the latest. */
  readonly forkAt: string | undefined;
  readonly children: ComponentChildren;
}

/** An open question, with the form for its answer. */
export function Question({ question, forkAt, children }: QuestionProps) {
  const { id, path, value } = question;
  const { graph, readOnly, send } = useOpenThread();
  const isRunning = useContext(IsRunning);
  const [draft, setDraft] = useDraft<FormDraft>(id);
  const schema = findAnswerSchema(question, graph);
  const isApproval = schema["x-type"] === "approval";
  const isYesOrNo = isApproval || schema.type === "boolean";
  const fields = schema.type === "boolean" ? [] : toFormFields(isApproval ? APPROVAL_FIELDS : schema, "answer");

  const readAnswer = (button: string | undefined): FormValue => {
    if (button === "empty") return { value: "", problems: [] };
    if (!isYesOrNo) return readCompleteForm(fields, draft);
    const reason = draft?.reason?.trim();
    const refusal: Json = isApproval && reason ? { approved: false, reason } : false;
    return { value: button === "yes" || refusal, problems: [] };
  };
  const answer = async (button?: string): Promise<void> => {
    const { value = schema.default, problems } = readAnswer(button);
    if (value === undefined && problems.length === 0) throw new Error("Enter an answer.");
    await send({ route: "run", body: { checkpointId: forkAt, answers: { [id]: value } }, problems });
  };
  const asked = (
    <>
      <h3>
        <code>{formatNodePath(path)}</code> {forkAt ? "asked" : "asks"}
      </h3>
      <div class="well">
        <JsonContents tree={value} open={1} />
      </div>
    </>
  );
  if (readOnly)
    return (
      <div class="card paused">
        {asked}
        {children}
      </div>
    );
  return (
    <div class="card paused">
      <Form
        label={`Question from ${formatNodePath(path)}`}
        fields={isYesOrNo ? [] : schema.properties && Object.keys(schema.properties)}
        waits={graph.isPartial && hasUntypedText(fields, draft)}
        send={answer}
        buttons={
          <>
            {isYesOrNo ? (
              <>
                <ActionButton key="yes" primary value="yes">
                  Yes
                </ActionButton>
                <ActionButton value="no">No</ActionButton>
              </>
            ) : (
              <ActionButton key="answer" primary usual>
                Answer
              </ActionButton>
            )}
            {schema.type === "string" && !draft?.answer && <ActionButton value="empty">Send empty text</ActionButton>}
            {isRunning ? (
              <span class="note">It can be sent when the run ends.</span>
            ) : (
              forkAt && <span class="note">A new answer forks the thread here.</span>
            )}
          </>
        }
      >
        {asked}
        <Fields fields={fields} draft={draft} onChange={setDraft} />
      </Form>
      {children}
    </div>
  );
}

/** Where no schema tells an answer's type, the source may. It knows nodes by name, so all of one name have to agree. */
function findAnswerSchema({ answer, path }: QuestionView, { answers }: GraphView): FormSchema {
  const typed = answers.filter(([node]) => node === path.at(-1)).map(([, schema]) => schema);
  return isAnySchema(answer) && new Set(typed.map((one) => JSON.stringify(one))).size === 1
    ? (typed[0] ?? answer)
    : answer;
}

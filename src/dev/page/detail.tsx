import { useEffect, useRef, useState } from "preact/hooks";
import type { Activity, EditOrder, GraphView, RunOrder, StepRow, StepView } from "../protocol.js";
import { EditForm, InputForm, type Kept, QuestionForm } from "./forms.js";
import { Badge, Problem, Some, useAttempt } from "./parts.js";
import { StepRecord } from "./record.js";
import { duration, nameOf, titleOf, when } from "./words.js";

interface Props {
  readonly step: StepRow;
  readonly view: StepView;
  readonly graph: GraphView;
  readonly activity: Activity;
  readonly latest: boolean;
  readonly input: Kept;
  /** Sends an order for this thread. With a checkpoint, it forks there. */
  order(route: "run" | "edit" | "stop", body?: RunOrder | EditOrder, checkpointId?: string): Promise<unknown>;
}

/** One step, and all that can be done from it. */
export function Detail({ step, view, graph, activity, latest, input, order }: Props) {
  const [form, setForm] = useState<{ kind: "input" | "edit"; at: string }>();
  const { attempt, error } = useAttempt();
  const body = useRef<HTMLDivElement>(null);
  const open = form?.at === step.id && !activity.running ? form.kind : undefined;
  const from = latest ? undefined : step.id;
  const run = (start: RunOrder): Promise<unknown> => order("run", start, from).then(() => setForm(undefined));
  const save = async (edit: EditOrder, thenRun: boolean): Promise<void> => {
    await order("edit", edit, from);
    setForm(undefined);
    if (thenRun) attempt(() => order("run"));
  };
  const close = (): void => {
    body.current!.focus();
    setForm(undefined);
  };
  useEffect(() => {
    if (open) body.current!.querySelector<HTMLElement>("textarea, input, select, button")!.focus();
  }, [open]);

  const status = latest && activity.running ? "running" : latest || step.status !== "pending" ? step.status : undefined;
  const canGoOn = step.status !== "done" && (view.questions.length === 0 || step.status !== "paused");
  const cancel = (
    <button type="button" onClick={close}>
      Cancel
    </button>
  );
  const button = (label: string, onClick: () => unknown, primary = false) => (
    <button type="button" class={primary ? "primary" : ""} onClick={onClick}>
      {label}
    </button>
  );
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the form within
    <div ref={body} class="body" tabIndex={-1} onKeyDown={({ key }) => key === "Escape" && close()}>
      <div class="heading">
        <h2>{titleOf(step)}</h2>
        {status && <Badge status={status} lead={status === "paused" || status === "failed" ? "then " : ""} />}
      </div>
      <p class="note facts">
        {[
          `Step ${step.step}`,
          step.ms !== undefined && duration(step.ms),
          when(view.createdAt),
          view.next.length > 0 && `next: ${[...new Set(view.next)].join(", ")}`,
        ]
          .filter(Boolean)
          .join(" · ")}
      </p>
      {open === "edit" && (
        <EditForm graph={graph} values={view.values} save={save}>
          {cancel}
        </EditForm>
      )}
      {open === "input" && (
        <InputForm schema={graph.input} kept={input} run={run}>
          {cancel}
          {step.status === "paused" && latest && <span class="note">This drops the pause.</span>}
        </InputForm>
      )}
      {!open && (
        <>
          {activity.running ? (
            <div class="buttons">
              {button("Stop", () => attempt(() => order("stop")))}
              <span class="note">
                {activity.nodes.length > 0 && `Running ${activity.nodes.map(nameOf).join(", ")}`}
              </span>
            </div>
          ) : (
            <div class="buttons">
              {canGoOn &&
                button(from ? "Fork from here" : view.error ? "Retry" : "Continue", () => attempt(() => run({})), true)}
              {graph.keys.length > 0 &&
                button(from ? "Edit and fork" : "Edit state", () => setForm({ kind: "edit", at: step.id }))}
              {button("New input", () => setForm({ kind: "input", at: step.id }))}
            </div>
          )}
          <Problem text={error ?? (latest ? activity.notice : undefined)} />
          {view.error && <Failure {...view.error} />}
          {!activity.running && (
            <Some of={view.questions} first={10}>
              {(question) => <QuestionForm key={question.id} question={question} run={run} forks={!latest} />}
            </Some>
          )}
          <StepRecord view={view} />
        </>
      )}
    </div>
  );
}

function Failure({ message, stack }: NonNullable<StepView["error"]>) {
  return (
    <div class="card failed" role="alert">
      <h3>{message}</h3>
      {stack && <pre class="well">{stack}</pre>}
    </div>
  );
}

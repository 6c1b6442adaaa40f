import { useEffect, useRef, useState } from "preact/hooks";
import type { EditAction, GraphView, RunAction, StepRow, StepView, ThreadActivity } from "../protocol.js";
import { formatDuration, formatNodePath, formatStepTitle, formatTime } from "./format.js";
import { type DraftState, EditForm, InputForm, QuestionForm } from "./forms.js";
import { Badge, ErrorAlert, TruncatedList, useAction } from "./parts.js";
import { StepRecord } from "./record.js";

interface DetailProps {
  readonly step: StepRow;
  readonly view: StepView;
  readonly graph: GraphView;
  readonly activity: ThreadActivity;
  readonly latest: boolean;
  readonly input: DraftState;
  /** Sends an action for this thread. With a checkpoint, it forks there. */
  sendAction(route: "run" | "edit" | "stop", body?: RunAction | EditAction, checkpointId?: string): Promise<unknown>;
}

/** One step, and all that can be done from it. */
export function Detail({ step, view, graph, activity, latest, input, sendAction }: DetailProps) {
  const [form, setForm] = useState<{ kind: "input" | "edit"; at: string }>();
  const { runAction, error } = useAction();
  const body = useRef<HTMLDivElement>(null);
  const open = form?.at === step.id && !activity.running ? form.kind : undefined;
  const from = latest ? undefined : step.id;
  const run = (start: RunAction): Promise<unknown> => sendAction("run", start, from).then(() => setForm(undefined));
  const save = async (edit: EditAction, thenRun: boolean): Promise<void> => {
    await sendAction("edit", edit, from);
    setForm(undefined);
    if (thenRun) runAction(() => sendAction("run"));
  };
  const close = (): void => {
    body.current?.focus();
    setForm(undefined);
  };
  useEffect(() => {
    if (open) body.current?.querySelector<HTMLElement>("textarea, input, select, button")?.focus();
  }, [open]);

  const status = latest && activity.running ? "running" : latest || step.status !== "pending" ? step.status : undefined;
  const canGoOn = step.status !== "done" && (view.questions.length === 0 || step.status !== "paused");
  const cancel = (
    <button type="button" onClick={close}>
      Cancel
    </button>
  );
  const renderButton = (label: string, onClick: () => unknown, primary = false) => (
    <button type="button" class={primary ? "primary" : ""} onClick={onClick}>
      {label}
    </button>
  );
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the form within
    <div ref={body} class="body" tabIndex={-1} onKeyDown={({ key }) => key === "Escape" && close()}>
      <div class="heading">
        <h2>{formatStepTitle(step)}</h2>
        {status && (
          <Badge
            status={status}
            lead={step.kind !== "stop" && (status === "paused" || status === "failed") ? "then " : ""}
          />
        )}
      </div>
      <p class="note facts">
        {[
          `Step ${step.step}`,
          step.ms !== undefined && formatDuration(step.ms),
          formatTime(view.createdAt),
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
              {renderButton("Stop", () => runAction(() => sendAction("stop")))}
              <span class="note">
                {activity.nodes.length > 0 && `Running ${activity.nodes.map(formatNodePath).join(", ")}`}
              </span>
            </div>
          ) : (
            <div class="buttons">
              {canGoOn &&
                renderButton(
                  from ? "Fork from here" : view.error ? "Retry" : "Continue",
                  () => runAction(() => run({})),
                  true,
                )}
              {graph.keys.length > 0 &&
                renderButton(from ? "Edit and fork" : "Edit state", () => setForm({ kind: "edit", at: step.id }))}
              {renderButton("New input", () => setForm({ kind: "input", at: step.id }))}
            </div>
          )}
          <ErrorAlert text={error ?? (latest ? activity.notice : undefined)} />
          {view.error && <StepError {...view.error} />}
          {!activity.running && (
            <TruncatedList of={view.questions} first={10}>
              {(question) => <QuestionForm key={question.id} question={question} run={run} forks={!latest} />}
            </TruncatedList>
          )}
          <StepRecord view={view} />
        </>
      )}
    </div>
  );
}

function StepError({ message, stack }: NonNullable<StepView["error"]>) {
  return (
    <div class="card failed" role="alert">
      <h3>{message}</h3>
      {stack && <pre class="well">{stack}</pre>}
    </div>
  );
}

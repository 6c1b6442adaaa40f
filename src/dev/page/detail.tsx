import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { FailureView } from "../protocol.js";
import { type EditDraft, EditForm } from "./edit-form.js";
import { formatDuration, formatNodePath, formatStepTitle, formatTime } from "./format.js";
import { ActionButton, useAction, useRestOnChange } from "./gate.js";
import { InputForm } from "./input-form.js";
import type { ShownStep } from "./loading.js";
import { Mailbox } from "./mailbox.js";
import { toOrigin, useDraft, useOpenThread } from "./open-thread.js";
import { Badge, ErrorAlert, Notice, TruncatedList } from "./parts.js";
import { Question } from "./question.js";
import { QueuedRuns } from "./queued-runs.js";
import { StepRecord } from "./record.js";
import type { ThreadTimeline } from "./timeline.js";
import { Deadline, WaitCard } from "./waits.js";

interface DetailProps {
  readonly shown: ShownStep;
  readonly timeline: ThreadTimeline;
  /** Stands in place of the buttons, while the thread has a run. */
  readonly runBar: ComponentChildren;
}

/** One step, and all that can be done from it. */
export function Detail({ shown, timeline, runBar }: DetailProps) {
  const { step, view, latest } = shown;
  const { graph, readOnly, send, showStep } = useOpenThread();
  const [form, setForm] = useState<{ kind: "input" | "edit"; at: string }>();
  const [unsaved, setUnsaved] = useDraft<EditDraft>("edit");
  const { runAction, error, clearError } = useAction();
  const body = useRef<HTMLDivElement>(null);
  const open = form?.at === step.id ? form.kind : undefined;
  const origin = toOrigin(shown);
  const close = (): void => {
    setForm(undefined);
    if (latest) showStep(undefined);
  };
  // The step is pinned, so that a run of someone else's does not take the form away.
  const openForm = (kind: "input" | "edit", at = step.id): void => {
    setForm({ kind, at });
    showStep(at);
  };
  useEffect(() => {
    if (open) body.current?.querySelector<HTMLElement>("form :is(textarea, input, select, button)")?.focus();
  }, [open]);
  useEffect(() => {
    if (!latest || runBar) clearError();
  }, [step.id, !!runBar]);
  useRestOnChange(latest ? view.questions : []);

  // To carry on with a thread that waits would change nothing, but a fork takes the wait along.
  const isWaiting = view.questions.length > 0 || (latest && view.waits.length > 0);
  const isWaitOpen = latest && step.status !== "cancelled" && step.status !== "failed";
  const canGoOn = step.status !== "done" && (step.status !== "paused" || !isWaiting || view.atBreakpoint);
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the form within
    <div ref={body} class="body" tabIndex={-1} onKeyDown={({ key }) => key === "Escape" && open && close()}>
      <StepHeading shown={shown} isRunning={!!runBar} />
      {runBar}
      {!runBar && !open && !readOnly && (
        <div class="buttons">
          {canGoOn && (
            <ActionButton primary onClick={() => runAction(() => send({ route: "run", body: origin }))}>
              {!latest ? "Fork from here" : step.status === "failed" ? "Retry" : "Continue"}
            </ActionButton>
          )}
          {graph.keys.length > 0 && !unsaved && (
            <ActionButton onClick={() => openForm("edit")}>{latest ? "Edit state" : "Edit and fork"}</ActionButton>
          )}
          <ActionButton onClick={() => openForm("input")}>New input</ActionButton>
          {isWaitOpen && view.waits.length > 0 && (
            <ActionButton onClick={() => runAction(() => send({ route: "cancel", body: {} }))}>
              Cancel the run
            </ActionButton>
          )}
        </div>
      )}
      {unsaved && open !== "edit" && (
        <Notice text={`Your edit of step ${unsaved.step.step} has not been saved.`}>
          <button type="button" onClick={() => openForm("edit", unsaved.step.id)}>
            Return to the edit
          </button>
          <button type="button" onClick={() => setUnsaved(undefined)}>
            Discard it
          </button>
        </Notice>
      )}
      {open === "edit" && (
        <EditForm
          step={step}
          values={view.values}
          origin={origin}
          close={close}
          // The edit is an action too, and has to end first.
          run={() => setTimeout(() => runAction(() => send({ route: "run", body: {} })))}
        />
      )}
      {open === "input" && (
        <InputForm origin={origin} onSent={close}>
          <button type="button" onClick={close}>
            Cancel
          </button>
          {!latest ? (
            <span class="note">This forks the thread at step {step.step}.</span>
          ) : (
            step.status === "paused" && <span class="note">This drops the pause.</span>
          )}
        </InputForm>
      )}
      {!open && (
        <>
          <ErrorAlert error={error ?? (latest && timeline.notice ? { message: timeline.notice } : undefined)} />
          <TruncatedList of={view.failures} first={5}>
            {(failure) => <Failure key={failure.message} {...failure} />}
          </TruncatedList>
          <div>
            <TruncatedList of={view.waits.filter(({ kind }) => kind !== "deadline")} first={10}>
              {(wait) => <WaitCard key={wait.id} wait={wait} isOpen={isWaitOpen} />}
            </TruncatedList>
          </div>
          <div>
            <TruncatedList of={view.questions} first={10}>
              {(question) => (
                <Question key={question.id} question={question} forkAt={origin.checkpointId}>
                  <Deadline wait={view.waits.find(({ id }) => id === question.id)} isOpen={isWaitOpen} />
                </Question>
              )}
            </TruncatedList>
          </div>
          {latest && <QueuedRuns runs={timeline.queued} />}
          {latest && graph.inbox.length > 0 && <Mailbox unread={timeline.mail} waits={view.waits} />}
          <StepRecord shown={shown} metadata={timeline.metadata} />
        </>
      )}
    </div>
  );
}

function StepHeading({ shown: { step, view, latest }, isRunning }: { shown: ShownStep; isRunning: boolean }) {
  const status = latest && isRunning ? "running" : latest || step.status !== "pending" ? step.status : undefined;
  const next = view.next.filter((path) => path.length === 1);
  const facts = [
    `Step ${step.step}`,
    step.ms !== undefined && formatDuration(step.ms),
    formatTime(view.createdAt),
    next.length > 0 && `next: ${next.map(formatNodePath).join(", ")}`,
  ];
  return (
    <>
      <div class="heading">
        <h2>{formatStepTitle(step)}</h2>
        {status && (
          <Badge
            status={status}
            lead={
              step.kind !== "stop" && (status === "paused" || status === "failed" || status === "running")
                ? "then "
                : ""
            }
          />
        )}
      </div>
      <p class="note facts">{facts.filter(Boolean).join(" · ")}</p>
    </>
  );
}

function Failure({ message, stack }: FailureView) {
  return (
    <div class="card failed" role="alert">
      <h3>{message}</h3>
      {stack && <pre class="well">{stack}</pre>}
    </div>
  );
}

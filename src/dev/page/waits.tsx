import { useEffect, useState } from "preact/hooks";
import type { WaitView } from "../protocol.js";
import { formatNodePath, formatTimeLeft } from "./format.js";
import { ActionButton, useAction } from "./gate.js";
import { useOpenThread } from "./open-thread.js";
import { ErrorAlert } from "./parts.js";

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const ALTERNATIVES = new Intl.ListFormat("en", { type: "disjunction" });

interface WaitProps<Wait = WaitView> {
  readonly wait: Wait;
  /** The thread still waits for it. Otherwise it is part of an earlier step, or of a run that has ended. */
  readonly isOpen: boolean;
}

/** A sleep, or a wait for mail. */
export function WaitCard({ wait, isOpen }: WaitProps) {
  const [sleeps, waits] = isOpen ? ["sleeps", "waits"] : ["slept", "waited"];
  return (
    <div class="card paused">
      <h3>
        <code>{formatNodePath(wait.path)}</code>{" "}
        {wait.names ? `${waits} for the mail ${ALTERNATIVES.format(wait.names.map((name) => `'${name}'`))}` : sleeps}
      </h3>
      <Deadline wait={wait} isOpen={isOpen} />
    </div>
  );
}

/** When a wait ends by itself, if it does, and the way to end it now. */
export function Deadline({ wait, isOpen }: WaitProps<WaitView | undefined>) {
  const { readOnly, send } = useOpenThread();
  const { runAction, error } = useAction();
  if (wait?.until === undefined) return null;
  const end = (): Promise<void> => send({ route: "end-wait", body: { waitId: wait.id } });
  return (
    <>
      <div class="buttons countdown">
        {isOpen ? <TimeLeft until={wait.until} /> : <span class="note">Until {MOMENT.format(wait.until)}</span>}
        {isOpen && !readOnly && (
          <ActionButton onClick={() => runAction(end)}>
            {wait.kind === "sleep" ? "Wake it now" : "Time out now"}
          </ActionButton>
        )}
      </div>
      <ErrorAlert error={error} />
    </>
  );
}

/** Counts down to a time, and then says `due`. */
export function TimeLeft({ until, due = "Due" }: { until: number; due?: string }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1_000);
    return () => clearInterval(timer);
  }, []);
  const left = until - Date.now();
  return (
    <span role="timer">
      {left > 0 ? `${formatTimeLeft(left)} left` : due} <span class="note">{MOMENT.format(until)}</span>
    </span>
  );
}

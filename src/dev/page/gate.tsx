// An action changes what lies under the pointer: the next question's Yes takes the place of this one's. So the second
// click of a double click would approve what nobody has seen. After an action, the buttons for any other rest a moment.
// So they do when a deadline, or someone else's answer, puts another question there.
import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { RefusalView } from "../protocol.js";
import { toRefusal } from "./api.js";
import { Store, useStore } from "./store.js";

/** The usual limit of a double click. */
const REST_MS = 500;

const gate = new Store<"open" | "sending" | "resting">("open");
let restTimer: number | undefined;
let restUntil = 0;

/** Whether the thread has a run, which no other action may join. */
export const IsRunning = createContext(false);

/** Runs what a button or a form asks for, one at a time, and keeps the reason if it is refused. */
export function useAction() {
  const [error, setError] = useState<RefusalView>();
  const isRunning = useContext(IsRunning);
  useEffect(() => setError((last) => (last?.isBusy && !isRunning ? undefined : last)), [isRunning]);
  const runAction = async (work: () => unknown): Promise<void> => {
    if (gate.value === "sending") return;
    restUntil = performance.now() + REST_MS;
    clearTimeout(restTimer);
    gate.set("sending");
    setError(undefined);
    try {
      await work();
      rest();
    } catch (thrown) {
      gate.set("open");
      setError(toRefusal(thrown));
    }
  };
  return { runAction, error, clearError: () => setError(undefined) };
}

/** Has the buttons rest when the questions that are shown give way to others. */
export function useRestOnChange(questions: readonly { readonly id: string }[]): void {
  const ids = questions.map(({ id }) => id).join();
  const before = useRef(ids);
  useLayoutEffect(() => {
    if (ids === "" || ids === before.current) return;
    before.current = ids;
    restUntil = performance.now() + REST_MS;
    if (gate.value !== "sending") rest();
  }, [ids]);
}

function rest(): void {
  clearTimeout(restTimer);
  gate.set("resting");
  restTimer = window.setTimeout(() => gate.set("open"), restUntil - performance.now());
}

interface ActionButtonProps {
  /** Without it, the button submits its form. */
  onClick?(): unknown;
  readonly value?: string;
  readonly primary?: boolean;
  /** Ctrl+Enter presses it. */
  readonly usual?: boolean;
  readonly duringRuns?: boolean;
  readonly children: ComponentChildren;
}

/** It is never `disabled`, since it would then lose the focus. */
export function ActionButton({ onClick, value, primary, usual, duringRuns, children }: ActionButtonProps) {
  const [state, isRunning] = [useStore(gate), useContext(IsRunning)];
  const isHeld = isRunning && !duringRuns;
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={primary ? "primary" : ""}
      value={value}
      data-usual={usual}
      aria-disabled={isHeld || state !== "open"}
      // A key that is held down would press it again and again.
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
      onClick={(event) => (isHeld || gate.value !== "open" || event.detail > 1 ? event.preventDefault() : onClick?.())}
    >
      {children}
    </button>
  );
}

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type {
  ActionOrigin,
  EditAction,
  FieldProblem,
  GraphView,
  MailAction,
  RunAction,
  WaitAction,
  WithdrawAction,
} from "../protocol.js";
import type { ShownStep } from "./loading.js";
import { getSaved, useStore } from "./store.js";

/** The step that an action starts from. */
export type StepOrigin = Pick<ActionOrigin, "checkpointId" | "seen">;

/** An action, and the faults that the page has already found in its values. With any of those, it is only checked. */
export interface ActionRequest {
  readonly route: "run" | "edit" | "mail" | "end-wait" | "cancel" | "withdraw";
  readonly body: (RunAction | EditAction | MailAction | WaitAction | WithdrawAction) & StepOrigin;
  readonly problems?: readonly FieldProblem[];
}

/** The graph and the thread that the page shows. */
export interface OpenThread {
  readonly name: string;
  readonly graph: GraphView;
  /** A new thread has no id yet. */
  readonly thread: string | undefined;
  readonly readOnly: boolean;
  /** Sends an action with the context, and then follows the thread's latest step. It rejects if that is refused. */
  send(request: ActionRequest): Promise<void>;
  /** With no id, the page follows the latest step. */
  showStep(id: string | undefined): void;
  /** Lists the steps that changed a key. */
  showHistory(key: string): void;
}

export const OpenThreadContext = createContext<OpenThread | undefined>(undefined);

export function useOpenThread(): OpenThread {
  const open = useContext(OpenThreadContext);
  if (!open) throw new Error("This part of the page needs a graph.");
  return open;
}

/** What has been typed into one of the open thread's forms. It outlasts the form, and a reload of the page. */
export function useDraft<T>(form: string): readonly [T | undefined, (draft: T | undefined) => void] {
  const { name, thread } = useOpenThread();
  const store = getSaved<T>([name, thread, form]);
  return [useStore(store), (draft) => store.set(draft)];
}

/** Where an action on a step starts. On any but the latest, it forks the thread. */
export function toOrigin({ step, latest }: ShownStep): StepOrigin {
  return latest ? { seen: step.id } : { checkpointId: step.id };
}

import type { CheckpointSource, ThreadStatus } from "../../types/api/results.js";
import type { Json, JsonPath } from "../core/json.js";

// The JSON that the page and `stepgraph dev` exchange. Values travel as they are stored, so an edit loses no type.

/** The parts of a JSON Schema that the forms read. */
export interface FormSchema {
  readonly type?: string | readonly string[];
  readonly properties?: Readonly<Record<string, FormSchema>>;
  readonly required?: readonly string[];
  readonly items?: FormSchema;
  readonly enum?: readonly Json[];
  readonly const?: Json;
  readonly anyOf?: readonly FormSchema[];
  readonly default?: Json;
  readonly description?: string;
  /** `"chat"` marks a conversation, for which plain text stands for a user's message. */
  readonly format?: string;
}

/** The served file, as it last loaded or failed to. */
export interface ProjectView {
  readonly file: string;
  readonly graphs: readonly string[];
  readonly problem?: string;
}

export interface GraphView {
  readonly svg: string;
  readonly nodes: readonly string[];
  /** The keys that an edit can set. An entrypoint has none. */
  readonly keys: readonly string[];
  readonly input: FormSchema;
  readonly context?: FormSchema | undefined;
}

export type ThreadRowStatus = ThreadStatus | "running" | "empty";

export interface ThreadRow {
  readonly id: string;
  readonly status: ThreadRowStatus;
  readonly updatedAt: number;
}

/** A node's name, after those of the subgraph nodes that hold it. */
export type NodePath = readonly string[];

/** One checkpoint, and what made it. */
export interface StepRow {
  readonly id: string;
  readonly parent: string | undefined;
  readonly step: number;
  readonly status: ThreadStatus;
  readonly kind: CheckpointSource;
  /** The nodes that ran, each with the number of its tasks. */
  readonly nodes: readonly (readonly [name: string, count: number])[];
  readonly changed: readonly string[];
  readonly ms: number | undefined;
}

/** A thread's checkpoints, newest first: all, or those after one. */
export interface StepList {
  readonly steps: readonly StepRow[];
  readonly after?: string | undefined;
}

/** What goes on in a thread right now. */
export interface ThreadActivity {
  readonly running: boolean;
  readonly nodes: readonly NodePath[];
  /** Why the last run was refused, if the thread does not store that. */
  readonly notice?: string | undefined;
}

export interface TaskRow {
  readonly path: NodePath;
  readonly status: "done" | "paused" | "failed";
  readonly start: number;
  readonly ms: number;
}

/** One difference between two states. Items that were appended to a list come as one change. */
export interface StateChange {
  readonly path: JsonPath;
  readonly before?: Json | undefined;
  readonly after?: Json | undefined;
  readonly appended?: true;
}

export interface QuestionView {
  readonly id: string;
  readonly path: NodePath;
  readonly value: Json;
  readonly answer: FormSchema;
}

export interface StepView {
  readonly createdAt: number;
  readonly values: Json;
  readonly changes: readonly StateChange[];
  readonly tasks: readonly TaskRow[];
  readonly next: readonly string[];
  /** The nodes that ask, or that the run has paused before. */
  readonly pausedAt: readonly NodePath[];
  readonly questions: readonly QuestionView[];
  readonly error?:
    | { readonly message: string; readonly path: NodePath; readonly stack: string | undefined }
    | undefined;
}

/** Where a run or an edit starts: at an earlier checkpoint, which forks, or else at the latest. */
export interface ActionOrigin {
  readonly checkpointId?: string | undefined;
  readonly context?: Json | undefined;
}

/** New input, or answers by question. With neither, the run carries on. */
export interface RunAction {
  readonly input?: { readonly value?: Json | undefined };
  readonly answers?: Readonly<Record<string, Json>>;
}

/** New values for some keys, and the keys to empty. */
export interface EditAction {
  readonly values: Readonly<Record<string, Json>>;
  readonly emptied: readonly string[];
  readonly asNode?: string | undefined;
}

import type { CheckpointSource, ThreadStatus } from "../../types/api/results.js";
import type { Wait } from "../../types/api/waits.js";
import type { Json, JsonObject, JsonPath } from "../core/json.js";
import type { ChatMessage } from "./chat.js";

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
  /** What JSON Schema has no type for. In a `"chat"`, plain text stands for a user's message. */
  readonly "x-type"?: "chat" | "approval" | "date" | "bigint";
}

/** The served file, as it last loaded or failed to. */
export interface ProjectView {
  readonly file: string;
  readonly graphs: readonly string[];
  readonly readOnly: boolean;
  readonly problem?: string;
}

/** The server-sent events, by name. */
export interface PageEvents {
  /** It is `null` while the file loads. */
  readonly project: ProjectView | null;
  /** A thread may have changed. */
  readonly changed: null;
  /** The file's source has been read, so its graphs know more of themselves. */
  readonly source: null;
  /** Each thread that has a run, with the nodes that are at work. */
  readonly activity: readonly (readonly [thread: string, nodes: readonly NodePath[]])[];
  /** A message of a model or a tool, as far as it has come. */
  readonly tokens: { readonly thread: string; readonly message: ChatMessage };
}

/** A key that can be edited. */
export interface KeyView {
  readonly name: string;
  /** An edit cannot set its value, only send its channel a write. */
  readonly takesWrites: boolean;
  /** The type of what it holds, as far as the source tells. */
  readonly type?: FormSchema | undefined;
}

export interface GraphView {
  /** Stays the same across loads as long as all that the compiled graph knows of itself does. */
  readonly version: string;
  /** The source is still being read, for routes and for the types of keys that have no schema. */
  readonly isPartial: boolean;
  readonly drawing: { readonly svg: string; readonly hasGaps: boolean } | { readonly problem: string };
  readonly nodes: readonly string[];
  /** An entrypoint has none. */
  readonly keys: readonly KeyView[];
  /** The keys that hold a conversation. */
  readonly chats: readonly string[];
  readonly input: FormSchema;
  readonly context?: FormSchema | undefined;
  /** The mail that it takes, by name. */
  readonly inbox: readonly (readonly [name: string, data: FormSchema, needsData: boolean])[];
  /** The types of answers that only the source knows, by node. */
  readonly answers: readonly (readonly [node: string, answer: FormSchema])[];
}

export type ThreadRowStatus = ThreadStatus | "running" | "empty";

export interface ThreadRow {
  readonly id: string;
  readonly status: ThreadRowStatus;
  readonly updatedAt: number;
  /** The start of its first input. */
  readonly glimpse: string;
}

/** How many threads a search reads, and the End key goes past. A real database may hold millions. */
export const MAX_THREADS = 50_000;

/** The threads that match a search, the latest to be active first. */
export interface ThreadList {
  readonly threads: readonly ThreadRow[];
  readonly hasMore: boolean;
  /** How many threads were searched, if those were not all. */
  readonly searched?: number | undefined;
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
  /** The nodes of a step, or those that a stop is due to, each with the number of its tasks. */
  readonly nodes: readonly (readonly [name: string, count: number])[];
  /** The nodes that finished, also in subgraphs. */
  readonly ran: readonly NodePath[];
  /** The nodes of subgraphs that a stop is due to. */
  readonly stoppedIn: readonly NodePath[];
  readonly changed: readonly string[];
  /** A few words on each answer, mail and timeout that led to it. */
  readonly answers: readonly string[];
  /** It is an edit that only ends a wait. */
  readonly endsWait: boolean;
  readonly ms: number | undefined;
}

/** A thread, with its checkpoints, newest first: all, or those after one. */
export interface ThreadView {
  readonly steps: readonly StepRow[];
  readonly after?: string | undefined;
  readonly running: boolean;
  readonly metadata: JsonObject;
  /** The unread mail, oldest first. */
  readonly mail: readonly MailView[];
  /** The runs that have yet to start, in the order in which they fall due. */
  readonly queued: readonly QueuedRun[];
  /** What was entered as the context of its last run. */
  readonly context?: Json | undefined;
  /** Why the last run was refused, if the thread does not store that. */
  readonly notice?: string | undefined;
}

/** A glimpse of one key's value at each checkpoint that changed it: at all, or at those after one. */
export type KeyHistory = readonly (readonly [checkpoint: string, glimpse: string])[];

export interface TaskRow {
  readonly path: NodePath;
  readonly status: "done" | "paused" | "failed" | "stopped";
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

/** A sleep, a wait for mail, or the deadline of the question with the same id. */
export interface WaitView {
  readonly id: string;
  readonly kind: Wait["kind"];
  readonly path: NodePath;
  readonly until: number | undefined;
  readonly names: readonly string[] | undefined;
}

export interface MailView {
  readonly name: string;
  readonly data: Json;
}

export interface QueuedRun {
  readonly id: string;
  /** When it is due, or was. */
  readonly at: number;
}

export interface ScheduleRow {
  readonly id: string;
  readonly cron: string;
  readonly timeZone: string;
  readonly nextAt: number | undefined;
}

/** A question and the answer that it was given, or a wait and how it ended. */
export interface AnswerView {
  readonly id: string;
  readonly path: NodePath;
  readonly value: Json;
  readonly answer: Json;
  readonly wait?: "sleep" | "mail" | undefined;
  readonly expired?: boolean | undefined;
  /** The question had changed, or was not asked again. */
  readonly isUnused?: boolean;
}

/** One of the errors that stopped a step. */
export interface FailureView {
  readonly message: string;
  readonly nodes: readonly NodePath[];
  readonly stack?: string | undefined;
}

/** One call of a subgraph. */
export interface SubgraphRow {
  readonly id: string;
  readonly path: NodePath;
  readonly status: ThreadStatus;
}

/** What one call of a subgraph did within a step of its thread, and its state after that. */
export interface SubgraphView {
  readonly steps: readonly {
    readonly step: number;
    /** Its input has none. */
    readonly nodes: readonly string[];
    readonly changes: readonly StateChange[];
  }[];
  readonly values: Json;
}

export interface StepView {
  readonly createdAt: number;
  readonly values: Json;
  /** Unknown if the checkpoint before it has been pruned. */
  readonly changes: readonly StateChange[] | undefined;
  readonly tasks: readonly TaskRow[];
  readonly next: readonly NodePath[];
  /** The nodes that ask, or that the run has paused before. */
  readonly pausedAt: readonly NodePath[];
  readonly questions: readonly QuestionView[];
  readonly waits: readonly WaitView[];
  readonly atBreakpoint: boolean;
  readonly answers: readonly AnswerView[];
  readonly failures: readonly FailureView[];
  readonly subgraphs: readonly SubgraphRow[];
}

/** Where a run or an edit starts. */
export interface ActionOrigin {
  /** An earlier checkpoint, to fork there. */
  readonly checkpointId?: string | undefined;
  /** The latest checkpoint that the page has shown. The action is refused if the thread has moved on. */
  readonly seen?: string | undefined;
  readonly context?: Json | undefined;
  /** Only says what is wrong with the values. The page asks for this when it has found a fault itself. */
  readonly onlyCheck?: boolean;
}

/** New input, or answers by question. With neither, the run carries on. */
export interface RunAction {
  readonly input?: { readonly value?: Json | undefined };
  readonly answers?: Readonly<Record<string, Json | undefined>>;
}

/** New values for some keys, and the keys to empty. */
export interface EditAction {
  readonly values: Readonly<Record<string, Json>>;
  readonly emptied: readonly string[];
  readonly asNode?: string | undefined;
}

export interface MailAction {
  readonly name: string;
  readonly data: Json | undefined;
}

/** Ends a wait now. */
export interface WaitAction {
  readonly waitId: string;
}

/** Takes a run out of the queue. */
export interface WithdrawAction {
  readonly runId: string;
}

/** What is wrong at one place in a value that was entered. */
export interface FieldProblem {
  readonly inContext?: boolean;
  readonly path: JsonPath;
  readonly message: string;
}

/** The body of a response that is not OK. */
export interface RefusalView {
  readonly message: string;
  readonly problems?: readonly FieldProblem[] | undefined;
  /** Where the user's code threw, if it did. */
  readonly stack?: string | undefined;
  /** The graph that the thread belongs to, if it is another. */
  readonly graph?: string | undefined;
  /** A run holds the thread. */
  readonly isBusy?: boolean;
  /** There is no such thread. */
  readonly isMissing?: boolean;
}

/** Whether a schema says nothing of its values' type. */
export function isAnySchema(schema: FormSchema): boolean {
  return (["type", "anyOf", "enum", "const", "x-type"] as const).every((keyword) => schema[keyword] === undefined);
}

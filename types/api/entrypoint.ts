import type { Guard } from "../checks/problem.js";
import type { OptionsProblem, ResumeProblem } from "../checks/run-input.js";
import type { OrElse } from "../util/unions.js";
import type { EntrypointTypes } from "./child.js";
import type { EntrypointChunk, PausedChunk } from "./chunks.js";
import type { AnyCommand } from "./command.js";
import type { ThreadOptions } from "./compile-options.js";
import type { AnyGraph, IfPausing, MethodUnless, ThreadMethod } from "./compiled.js";
import type { Deliver } from "./deliver.js";
import type { InboxData, NamedMail } from "./inbox.js";
import type { RetryPolicy, TimeoutPolicy } from "./policies.js";
import type { Done, Interrupt, Paused, Snapshot } from "./results.js";
import type { HistoryQuery, RunOptions, ThreadAddress } from "./run-options.js";
import type { Runtime } from "./runtime.js";
import type { Schema } from "./schema.js";
import type { StreamMode, StreamOptions } from "./stream-mode.js";
import type { Mail, WaitAddress } from "./waits.js";

/** What `entrypoint.final` gives. */
export interface Final<Value, Save> {
  /** For the compiler only. */
  readonly "~final": { value: Value; save: Save };
}

/** The first argument of `entrypoint`. */
export interface EntrypointOptions<Checkpointer, Given, Input, Previous, Context, Events, Ask, Answer, Inbox = {}>
  extends ThreadOptions<Checkpointer> {
  /** Names it in chunks, questions and traces. */
  readonly name: string;
  /** Parses the input. */
  readonly input?: Schema<Given, Input>;
  /** The type of `previous`, such as `typed<number>()`. tsc checks what the function saves against it. */
  readonly previous?: Schema<unknown, Previous>;
  /** Values for one run that are never stored. */
  readonly context?: Schema<unknown, Context>;
  /** What it passes to `emit`. */
  readonly events?: Schema<unknown, Events>;
  /** What it passes to `interrupt`. */
  readonly ask?: Schema<Ask, unknown>;
  /** What `interrupt` returns. */
  readonly answer?: Schema<unknown, Answer>;
  /** The mail that `deliver` takes and `receive` gives: a schema for each name. */
  readonly inbox?: Inbox;
  /** Runs the function again when it fails. Tasks that had finished are not repeated, if there is a checkpointer. */
  readonly retry?: RetryPolicy | undefined;
  /** Fails an attempt that takes longer than this, in milliseconds. */
  readonly timeout?: number | TimeoutPolicy | undefined;
}

/** What an entrypoint's function gets beside its input. */
export interface EntrypointRuntime<
  Previous = unknown,
  Context = unknown,
  Events = never,
  Ask = unknown,
  Answer = unknown,
  Inbox = unknown,
> extends Runtime<Context, Events, Ask, Answer, Inbox> {
  /** What the thread's last turn saved, or else returned. */
  readonly previous: Previous | undefined;
}

type WrappedResult = AnyCommand | Final<unknown, unknown>;

/** What is wrong with what an entrypoint's function returns. */
export type EntrypointProblem<Result, Previous> = unknown extends Result
  ? never
  : Result extends Final<infer Value, infer Save>
    ? NestingProblem<Value> | NestingProblem<Save> | SaveProblem<Save, Previous>
    : Result extends AnyCommand
      ? never
      : SaveProblem<Result, Previous>;

type NestingProblem<Part> = unknown extends Part
  ? never
  : Part extends WrappedResult
    ? "An entrypoint returns a value, a Command or entrypoint.final, never one inside the other"
    : never;
type SaveProblem<Save, Previous> = [Save] extends [Previous | undefined]
  ? never
  : "The entrypoint saves something that does not have the type of its previous";

/** What an entrypoint's caller gets. */
export type EntrypointValue<Result> =
  Result extends Final<infer Value, unknown> ? Value : Result extends AnyCommand ? undefined : Result;

/** The input of an entrypoint's run, or what is wrong with it. */
export type EntrypointInput<Given, Answer, ContextIn, Stored, Id, Context> = Guard<
  | OptionsProblem<ContextIn, Stored, Id, Context>
  | (Given extends AnyCommand
      ? unknown extends Given
        ? never
        : ResumeProblem<Given["~command"]["details"]["resume"], Answer>
      : never),
  Given
>;

/**
 * A workflow that is written as a function. It runs like a compiled graph, and `values` is what the function returned.
 *
 * @example
 * const double = entrypoint({ name: "double" }, (n: number) => n * 2);
 * const four: number = (await double.invoke(2)).values;
 */
export interface Entrypoint<Input, Value, ContextIn, Events, Ask, Answer, Stored, Inbox = {}> extends AnyGraph {
  /** For the compiler only. */
  readonly "~entrypoint": EntrypointTypes<Input, Value, Events, Ask, Inbox>;
  /** Runs it until it is done or paused. The input is the function's, a `Command`, or `null` to carry on. */
  readonly invoke: RunMethod<
    Inbox,
    Stored,
    <Given extends Input | AnyCommand | null, Id extends string | undefined = never, Context extends ContextIn = never>(
      input: EntrypointInput<Given, Answer, ContextIn, Stored, Id, Context>,
      options?: RunOptions<Id, Context>,
    ) => Promise<Done<Value> | IfPausing<Stored, Paused<undefined, string, Interrupt<string, Ask>>>>
  >;
  /** Runs it as its chunks are read. The `updates` mode gives each task's result, and then its own. */
  readonly stream: RunMethod<
    Inbox,
    Stored,
    <
      Given extends Input | AnyCommand | null,
      Id extends string | undefined = never,
      Context extends ContextIn = never,
      Mode extends StreamMode = "updates",
    >(
      input: EntrypointInput<Given, Answer, ContextIn, Stored, Id, Context>,
      options?: RunOptions<Id, Context> & StreamOptions<Mode, boolean>,
    ) => AsyncIterableIterator<
      | NoInfer<EntrypointChunk<Mode, Value, Events, Ask, EntrypointMail<Inbox>>>
      | IfPausing<Stored, PausedChunk<string, Interrupt<string, Ask>>>
    >
  >;
  /** A thread's latest checkpoint, or the one that is named. Its `values` are the last result. */
  readonly getState: ThreadMethod<
    Stored,
    (thread: ThreadAddress) => Promise<EntrypointSnapshot<Value, Ask, Inbox> | undefined>
  >;
  /** A thread's checkpoints, newest first. */
  readonly getStateHistory: ThreadMethod<
    Stored,
    (query: HistoryQuery) => AsyncIterable<EntrypointSnapshot<Value, Ask, Inbox>>
  >;
  /** Replaces a thread's last result, and with it the next turn's `previous`. */
  readonly updateState: ThreadMethod<
    Stored,
    (thread: ThreadAddress, previous: unknown) => Promise<EntrypointSnapshot<Value, Ask, Inbox>>
  >;
  /** Puts mail in a thread's inbox, for `receive`. It may come before the wait, during a run, or before the thread exists. */
  readonly deliver: ThreadMethod<Stored, Deliver<NamedMail<InboxData<Inbox, "input">>>>;
  /** Ends a wait early, as if its time had come, and gives the new checkpoint. */
  readonly endWait: ThreadMethod<Stored, (wait: WaitAddress) => Promise<EntrypointSnapshot<Value, Ask, Inbox>>>;
}

type RunMethod<Inbox, Stored, Method> = Stored extends "unsaved"
  ? MethodUnless<
      [keyof Inbox] extends [never] ? never : "The entrypoint has an inbox, so it needs a checkpointer",
      Method
    >
  : Method;

type EntrypointMail<Inbox> = OrElse<NamedMail<InboxData<Inbox>>, Mail>;

/** A thread of an entrypoint at one checkpoint. */
export type EntrypointSnapshot<Value, Ask, Inbox> = Snapshot<
  Value | undefined,
  string,
  Interrupt<string, Ask>,
  EntrypointMail<Inbox>
>;

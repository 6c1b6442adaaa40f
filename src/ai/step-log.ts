// The AI SDK's callbacks speak of its whole loop: a step ends once its tools have run, and `onFinish` comes once, with
// all the steps. Here each model call is a loop of one step. So an agent that has such callbacks keeps a log for each
// run, and calls them from that:
//
//     model call 1     onStart, onStepStart 0
//     its tools        (their results are added to step 0)
//     model call 2     onStepFinish 0, onStepStart 1
//     the run ends     onStepFinish 1, onFinish
//
// A pause ends the run, as it ends the SDK's loop. Where there is no log, the SDK calls them for each model call.
import type { LanguageModelUsage, ModelMessage, StepResult, ToolSet } from "ai";
import { AsyncVariable } from "../core/async-context.js";
import { type Fields, isPlainObject } from "../core/freeze.js";
import type { Hooks, RunResult } from "../index.js";
import { findResult } from "./calls.js";
import { isVersion7 } from "./version.js";

type Step = StepResult<ToolSet>;
type Callback = (event: object) => unknown;

/** What a tool call came to, as a step lists it. */
export type ToolPart = Extract<Step["content"][number], { type: "tool-result" | "tool-error" }>;

/** Each callback's names, with the one first that the AI SDK prefers. */
const NAMES = {
  start: ["onStart", "experimental_onStart"],
  stepStart: ["onStepStart", "experimental_onStepStart"],
  stepEnd: ["onStepEnd", "onStepFinish"],
  end: ["onEnd", "onFinish"],
};

/** The lists of a step that the last event repeats. Version 7 joins those of all steps. */
const LISTS = [
  "content",
  "files",
  "sources",
  "warnings",
  "toolCalls",
  "staticToolCalls",
  "dynamicToolCalls",
  "toolResults",
  "staticToolResults",
  "dynamicToolResults",
] as const;

let current: AsyncVariable<StepLog> | undefined;

/** The hooks that keep a log for each run. */
export const stepLogHooks: Hooks = {
  async run(_, next) {
    current ??= new AsyncVariable("steps");
    const log = new StepLog();
    const result = await current.enter(log, next).finally(() => log.endStep());
    await log.end(result as RunResult);
  },
};

/** The log of the run whose code calls this, if it has one. */
export function findStepLog(): StepLog | undefined {
  return current?.get();
}

/** Whether these options have a callback that needs a log. */
export function hasLoopCallbacks(options: object): boolean {
  return Object.values(NAMES).some((names) => findCallback(options, names));
}

/** Calls one of the user's callbacks. As in the AI SDK, what it throws is ignored. */
export async function notify(callback: Callback | undefined, event: object): Promise<void> {
  try {
    await callback?.(event);
  } catch {}
}

/** The steps of one run. */
export class StepLog {
  /** The model and the id of the latest call, which the callbacks of its tools are told. */
  last: Step | undefined;
  private readonly steps: Step[] = [];
  private readonly messages: ModelMessage[] = [];
  private open: { step: Step; results: { part: ToolPart; message: ModelMessage }[] } | undefined;
  private options: object | undefined;
  private lastEvent: Fields | undefined;

  get stepNumber(): number {
    return this.steps.length;
  }

  /** The options for a model call, with callbacks that go through this log. */
  async startStep<Options extends object>(options: Options): Promise<Options> {
    await this.endStep();
    const isFirst = !this.options;
    this.options = options;
    const { stepNumber, steps } = this;
    return {
      ...options,
      ...Object.fromEntries(Object.values(NAMES).flatMap((names) => names.map((name) => [name, undefined]))),
      experimental_onStart: isFirst ? findCallback(options, NAMES.start) : undefined,
      experimental_onStepStart: (event: object) =>
        findCallback(options, NAMES.stepStart)?.({ ...event, stepNumber, steps: [...steps] }),
      onStepFinish: (step: Step) => {
        [this.last, this.open] = [step, { step, results: [] }];
      },
      onFinish: (event: Fields) => {
        this.lastEvent = event;
      },
    };
  }

  /** Adds what a tool call came to. That of a call from an earlier run belongs to no step. */
  addResult(part: ToolPart, message: ModelMessage): void {
    if (this.open) this.open.results.push({ part, message });
    else this.messages.push(message);
  }

  /** Reports the step that is open, if one is. */
  async endStep(): Promise<void> {
    if (!this.open) return;
    const { step, results } = this.open;
    this.open = undefined;
    const rank = ({ part }: { part: ToolPart }): number =>
      step.toolCalls.findIndex(({ toolCallId }) => toolCallId === part.toolCallId);
    results.sort((a, b) => rank(a) - rank(b));
    const own = joinResults(
      step,
      results.map(({ message }) => message),
    );
    this.messages.push(...own);
    // A step's other lists are getters that read its content.
    const whole: Step = Object.assign(Object.create(Object.getPrototypeOf(step)), step, {
      stepNumber: this.stepNumber,
      content: [...step.content, ...results.map(({ part }) => part)],
      response: { ...step.response, messages: isVersion7() ? own : [...this.messages] },
    });
    this.steps.push(whole);
    await notify(findCallback(this.options, NAMES.stepEnd), whole);
  }

  /** Reports the run, unless it called no model. */
  async end(result: RunResult): Promise<void> {
    const { steps, lastEvent } = this;
    const finalStep = steps.at(-1);
    if (!finalStep || !lastEvent) return;
    const totalUsage = steps
      .map(({ usage }) => usage)
      .reduce((sum, usage) => addCounts(sum, usage) as LanguageModelUsage);
    const listed = isVersion7() ? steps : [finalStep];
    const lists = LISTS.map((name) => [name, listed.flatMap((step): readonly unknown[] => step[name] ?? [])]);
    const { stepNumber, response } = finalStep;
    const event = { ...lastEvent, ...Object.fromEntries(lists), stepNumber, response, steps, totalUsage };
    const since7 = {
      usage: totalUsage,
      finalStep,
      responseMessages: this.messages,
      stoppedBy: describeStop(result, finalStep),
    };
    await notify(findCallback(this.options, NAMES.end), isVersion7() ? { ...event, ...since7 } : event);
  }
}

/** A step's messages as the AI SDK gives them: the answer, and one message with all its results in the order of the calls. */
function joinResults({ response, toolCalls }: Step, results: readonly ModelMessage[]): ModelMessage[] {
  const all: ModelMessage[] = [...response.messages, ...results];
  const content = toolCalls.flatMap((call) => findResult(all, call) ?? []);
  const answers = all.filter(({ role }) => role !== "tool");
  return content.length > 0 ? [...answers, { role: "tool", content }] : answers;
}

function findCallback(options: object | undefined, names: readonly string[]): Callback | undefined {
  return names.map((name) => Object(options)[name]).find((callback) => callback);
}

function describeStop(result: RunResult, { toolCalls }: Step): string {
  if (result.status !== "paused") return toolCalls.some((call) => !call.providerExecuted) ? "stop-condition" : "model";
  return result.interrupts.every(({ value }) => Object(value).type === "result") ? "tool-without-execute" : "approval";
}

/** Adds two usages, count by count. The provider's own form of them cannot be added. */
function addCounts(a: unknown, b: unknown): unknown {
  if (!isPlainObject(a) || !isPlainObject(b))
    return a === undefined || b === undefined ? (a ?? b) : Number(a) + Number(b);
  const keys = Object.keys({ ...a, ...b }).filter((key) => key !== "raw");
  return Object.fromEntries(keys.map((key) => [key, addCounts(a[key], b[key])]));
}

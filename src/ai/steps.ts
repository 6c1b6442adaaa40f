// The steps that an agent runs before and after each model call. Each is a node, and they form a chain:
//
//     START -> before... -> model -> after... -> dispatch -> tools -> before...
//
// A Command adds to a node's edges, and a step must be able to leave the chain. So the links are Commands too.
import type { LanguageModelUsage } from "ai";
import { type Fields, isPlainObject } from "../core/freeze.js";
import type { MaybePromise } from "../core/promise.js";
import { Command, END, GraphError, type Runtime } from "../index.js";
import { peekTaskId } from "../integration/index.js";
import { type Message, textOf } from "./messages.js";
import type { MessagesState } from "./model-node.js";

/** A step as it is run. */
export type AnyStep = (state: MessagesState & Fields, runtime: Runtime) => MaybePromise<unknown>;

/** Where a step leads. */
export interface StepRoutes {
  /** The node that follows it. */
  readonly next: string;
  /** The node behind each name that its Command may go to. */
  readonly targets: Readonly<Record<string, string>>;
  /** What is written when it goes to `END`, unless it writes those keys itself. */
  readonly atEnd?: Fields | undefined;
}

/** The node that runs a step. */
export function createStepNode(step: AnyStep, { next, targets, atEnd }: StepRoutes): AnyStep {
  return async (state, runtime) => {
    const returned = await step(state, runtime);
    const command = returned instanceof Command ? returned : new Command({ update: returned as Fields });
    const update = await announceAnswers(command.update, state.messages, runtime);
    if (command.graph) return new Command({ ...command, update } as never);
    const [target, ...others] = command.goto;
    if (target === undefined) return new Command({ goto: next, update } as never);
    const goto = typeof target === "string" && Object.hasOwn(targets, target) ? targets[target] : undefined;
    if (goto === undefined || others.length > 0) {
      const names = Object.keys(targets).map((name) => (name === END ? "END" : `'${name}'`));
      throw new GraphError("INVALID_ROUTE", `The step '${runtime.node}' may go to just one of ${names.join(", ")}.`);
    }
    return new Command({
      goto,
      update: goto === END && !Array.isArray(update) ? { ...atEnd, ...Object(update) } : update,
    } as never);
  };
}

/** Emits a model call that did not take place, with this text. */
export async function emitAnswer(text: string, messageId: string, runtime: Runtime): Promise<void> {
  const usage = { inputTokenDetails: {}, outputTokenDetails: {} } as LanguageModelUsage;
  const parts = [
    { type: "text-start", id: "0" },
    { type: "text-delta", id: "0", text },
    { type: "text-end", id: "0" },
  ];
  for (const event of [{ type: "start-step" }, ...parts, { type: "finish-step", finishReason: "stop", usage }])
    await runtime.emitMessage({ ...event, messageId });
}

/** A step may answer in the model's place. A chat shows only what is streamed, so each new answer of it is. */
async function announceAnswers(update: unknown, known: readonly Message[], runtime: Runtime): Promise<unknown> {
  if (!isPlainObject(update) || !runtime.isStreamed("messages")) return update;
  if (!Array.isArray(update.messages) && !isPlainObject(update.messages)) return update;
  const isNew = (message: Message): boolean =>
    message?.role === "assistant" && !known.some(({ id }) => id === message.id);
  const written = [update.messages].flat() as Message[];
  if (!written.some(isNew)) return update;
  const messages = written.map((message, index) =>
    isNew(message) ? { ...message, id: message.id ?? `${peekTaskId(runtime)}-${index}` } : message,
  );
  for (const message of messages.filter(isNew)) await emitAnswer(textOf(message), message.id, runtime);
  return { ...update, messages };
}

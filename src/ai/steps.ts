// The steps that an agent runs before and after each model call. Each is a node, and they form a chain:
//
//     START -> before... -> model -> after... -> dispatch -> tools -> before...
//
// A Command adds to a node's edges, and a step must be able to leave the chain. So the links are Commands too.
import type { LanguageModelUsage, Output } from "ai";
import { type Fields, isPlainObject } from "../core/freeze.js";
import type { MaybePromise } from "../core/promise.js";
import { Command, END, GraphError, type Runtime } from "../index.js";
import { peekTaskId } from "../integration/index.js";
import { type Message, textOf } from "./messages.js";
import type { MessagesState } from "./model-node.js";
import { previewChange, refuseBuriedCalls, reparseOutput, uncoversEarlierRound } from "./step-writes.js";

/** A step as it is run. */
export type AnyStep = (state: MessagesState & Fields, runtime: Runtime) => MaybePromise<unknown>;

/** A step's place in the chain. */
export interface StepPlace {
  readonly isAfterModel?: boolean;
  /** The node that follows it. */
  readonly next: string;
  /** The node behind each name that its Command may go to. */
  readonly targets: Readonly<Record<string, string>>;
  /** The agent's structured output, if it has one. */
  readonly output?: Output.Output<unknown> | undefined;
}

/** The node that runs a step. */
export function createStepNode(step: AnyStep, place: StepPlace): AnyStep {
  const { isAfterModel, targets, output } = place;
  return async (state, runtime) => {
    const returned = await step(state, runtime);
    const command = returned instanceof Command ? returned : new Command({ update: returned as Fields });
    if (command.graph)
      return new Command({
        ...command,
        update: await announceAnswers(command.update, state.messages, runtime),
      } as never);
    const target = findTarget(command, place, runtime);
    const change = isAfterModel ? previewChange(state.messages, command.update) : undefined;
    const goto = change && target !== targets.model && uncoversEarlierRound(change) ? END : target;
    if (change && goto !== END && goto !== targets.model) refuseBuriedCalls(change, runtime);
    const update = await announceAnswers(command.update, state.messages, runtime);
    if (!output || (update !== undefined && !isPlainObject(update))) return new Command({ goto, update } as never);
    // The key must hold neither an earlier turn's output, nor what this step has taken out of the answer.
    const parsed = change
      ? await reparseOutput(change, output)
      : !isAfterModel && goto === END && { output: undefined };
    return new Command({ goto, update: { ...parsed, ...update } } as never);
  };
}

function findTarget(
  { goto: [target, ...others] }: Pick<Command, "goto">,
  { next, targets }: StepPlace,
  { node }: Runtime,
): string {
  if (target === undefined) return next;
  const found = typeof target === "string" && Object.hasOwn(targets, target) ? targets[target] : undefined;
  if (found !== undefined && others.length === 0) return found;
  const names = Object.keys(targets).map((name) => (name === END ? "END" : `'${name}'`));
  throw new GraphError("INVALID_ROUTE", `The step '${node}' may go to just one of ${names.join(", ")}.`);
}

/** The usage in the events of an answer that no model is giving. */
export const NO_USAGE = { inputTokenDetails: {}, outputTokenDetails: {} } as LanguageModelUsage;

/** Emits a model call that did not take place, with this text. */
export async function emitAnswer(text: string, messageId: string, runtime: Runtime): Promise<void> {
  const parts = [
    { type: "text-start", id: "0" },
    { type: "text-delta", id: "0", text },
    { type: "text-end", id: "0" },
  ];
  for (const event of [
    { type: "start-step" },
    ...parts,
    { type: "finish-step", finishReason: "stop", usage: NO_USAGE },
  ])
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

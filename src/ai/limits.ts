// Limits on what an agent may spend, as three steps. The counts are a key of the state, so they hold across pauses and
// crashes, and whatever other steps do to the messages.
import { checkCount } from "../core/errors.js";
import { checkKeys } from "../core/suggest.js";
import { Command, END, GraphError, type LastValue, lastValue, type Runtime } from "../index.js";
import { findTool, getLastExchange, getToolCalls, listOpenCalls } from "./calls.js";
import { createMessageId } from "./ids.js";
import type { Message, NewMessage } from "./messages.js";
import type { StreamTarget } from "./model-call.js";
import { refuseOption } from "./options.js";
import { ToolReply } from "./reply.js";
import { type AnyStep, emitAnswer } from "./steps.js";
import { sumUsage } from "./usage.js";

/** What an agent may spend. */
export interface Limits {
  /** How many answers the model may give. */
  readonly modelCalls?: number | undefined;
  /** How many tool calls it may make. If an answer has too many, none of them runs. */
  readonly toolCalls?: number | undefined;
  /** No model call starts once so many tokens, of input and output, have been spent. */
  readonly tokens?: number | undefined;
  /** Whether the counts start again with each new input, which is the default, or last for the whole thread. */
  readonly per?: "turn" | "thread" | undefined;
  /** Whether a run that reaches a limit fails with `LIMIT_REACHED`, which is the default, or ends. */
  readonly onLimit?: "fail" | "end" | undefined;
}

const COUNTS = ["modelCalls", "toolCalls", "tokens"] as const;
type Count = (typeof COUNTS)[number];

/** What counts towards an agent's {@link Limits}. `reached` names the limit that ended the last run, if one did. */
export interface Spent extends Readonly<Record<Count, number>> {
  readonly reached?: Count | undefined;
}

const NOTHING: Spent = { modelCalls: 0, toolCalls: 0, tokens: 0 };

/** The key that an agent with limits has. */
export function createSpentKey(): { spent: LastValue<Spent, "default"> } {
  return { spent: lastValue<Spent>().default(NOTHING) };
}

/** The steps that run at the start of a turn, before each model call, and after it. */
export function createLimitSteps(
  limits: Limits,
  { tools, hidesCalls }: Omit<StreamTarget, "messageId">,
): Record<"start" | "before" | "after", AnyStep> {
  checkKeys("limits", limits, [...COUNTS, "per", "onLimit"]);
  for (const name of COUNTS) checkCount(`limits.${name}`, limits[name], 0);
  const { per = "turn", onLimit = "fail", toolCalls = Number.POSITIVE_INFINITY } = limits;
  if (per !== "turn" && per !== "thread") refuseOption(`limits.per must be "turn" or "thread".`);
  if (onLimit !== "fail" && onLimit !== "end") refuseOption(`limits.onLimit must be "fail" or "end".`);

  const stop = async (reached: Count, spent: Spent, open: readonly Message[], runtime: Runtime): Promise<unknown> => {
    const problem = `The agent has reached its limit of ${limits[reached]} ${reached} in this ${per}.`;
    if (onLimit === "fail") throw new GraphError("LIMIT_REACHED", `${problem} Raise limits.${reached} to allow more.`);
    // The model reads this one, and can raise nothing.
    const error = new GraphError("LIMIT_REACHED", problem);
    const messages: NewMessage[] = [];
    for (const call of listOpenCalls(open)) {
      const reply = new ToolReply(call, findTool(tools, call), runtime);
      if (hidesCalls) await reply.announce(open[0]?.id ?? "", true);
      messages.push(await reply.reject(`Not run. ${error.message}`, error));
    }
    // A chat whose last step ends in tool results would send itself again, so an empty answer follows.
    await emitAnswer("", createMessageId(runtime), runtime);
    return new Command({ goto: END, update: { spent: { ...spent, reached }, messages } });
  };

  return {
    start({ messages, spent }) {
      // An agent that is a subgraph starts without its counts, and a conversation may have been trimmed.
      const [stored, counted] = [spent as Spent, countSpent(messages)];
      return {
        spent:
          per === "turn"
            ? NOTHING
            : Object.fromEntries(COUNTS.map((name) => [name, Math.max(stored[name], counted[name])])),
      };
    },
    before({ spent }, runtime) {
      const reached = (["modelCalls", "tokens"] as const).find(
        (name) => (spent as Spent)[name] >= (limits[name] ?? Number.POSITIVE_INFINITY),
      );
      return reached && stop(reached, spent as Spent, [], runtime);
    },
    after({ messages, spent }, runtime) {
      const exchange = getLastExchange(messages);
      const added = countSpent(exchange);
      const total = addSpent(spent, added);
      if (added.toolCalls === 0 || total.toolCalls <= toolCalls) return { spent: total };
      return stop("toolCalls", addSpent(spent, { ...added, toolCalls: 0 }), exchange, runtime);
    },
  };
}

/** The state's `spent`, with more. */
export function addSpent(stored: unknown, { modelCalls = 0, toolCalls = 0, tokens = 0 }: Partial<Spent>): Spent {
  const spent = stored as Spent;
  return {
    modelCalls: spent.modelCalls + modelCalls,
    toolCalls: spent.toolCalls + toolCalls,
    tokens: spent.tokens + tokens,
  };
}

function countSpent(messages: readonly Message[]): Spent {
  const answers = messages.filter(({ usage }) => usage);
  return {
    modelCalls: answers.length,
    toolCalls: answers.flatMap(getToolCalls).length,
    tokens: sumUsage(messages).totalTokens,
  };
}

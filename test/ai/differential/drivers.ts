// Four ways to hold a script's conversation: the AI SDK's loop and an agent, each by itself and behind `useChat`.
import {
  convertToModelMessages,
  generateText,
  type ModelMessage,
  stepCountIs,
  streamText,
  tool,
  type UIMessage,
} from "ai";
import { Command } from "stepgraph";
import { createAgent, fromChat, sumUsage, toChatResponse } from "stepgraph/ai";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { z } from "zod";
import { createChat } from "../chat.js";
import type { Script } from "./script.js";

export interface Setup {
  script: Script;
  model: any;
  /** Those of the provider and of the MCP server. */
  otherTools: object;
  file: string;
  threadId: string;
}

/** The options that both loops get, and the effects of their tools. */
function createOptions({ script, model, otherTools }: Setup) {
  const effects: string[] = [];
  const none = z.object({});
  const noted =
    <Result>(name: string, execute: (input: any) => Result) =>
    (input: unknown, { toolCallId }: any) => {
      effects.push(JSON.stringify([name, input, toolCallId]));
      return execute(input);
    };
  const tools = {
    add: tool({
      title: "Adder",
      inputSchema: z.object({ a: z.number(), b: z.number().default(10) }),
      execute: noted("add", ({ a, b }) => ({ sum: a + b })),
    }),
    nothing: tool({ inputSchema: none, metadata: { team: "core" }, execute: noted("nothing", () => undefined) }),
    book: tool({
      inputSchema: z.object({ day: z.string().transform((day) => new Date(day)) }),
      execute: noted("book", ({ day }) => ({ year: day.getUTCFullYear(), secret: "kept" })),
      toModelOutput: ({ output }: any) => ({ type: "text", value: `Booked for ${output.year}` }),
    }),
    count: tool({
      inputSchema: none,
      async *execute() {
        yield* ["one", "two"];
      },
    }),
    broken: tool({ inputSchema: none, execute: noted("broken", () => Promise.reject(new RangeError("Out of order"))) }),
    hidden: tool({ inputSchema: none, execute: noted("hidden", () => "Seen") }),
    pay: tool({
      inputSchema: z.object({ euros: z.number() }),
      needsApproval: ({ euros }) => euros > 20,
      execute: noted("pay", () => "Paid"),
    }),
    locate: tool({ inputSchema: z.object({ exact: z.boolean().default(false) }) }),
    ...otherTools,
  };
  const options: any = {
    model,
    tools,
    system: "Be brief.",
    maxOutputTokens: 500,
    providerOptions: { openai: { user: "ann" } },
  };
  if (script.settings.repair)
    options.experimental_repairToolCall = async ({ toolCall }: any) =>
      toolCall.toolName === "ADD" ? { ...toolCall, toolName: "add" } : null;
  const changes = {
    system: "Be kind.",
    maxOutputTokens: 300,
    providerOptions: { openai: { serviceTier: "flex" } },
    activeTools: Object.keys(tools).filter((name) => name !== "hidden"),
  };
  return { options, effects, prepare: script.settings.prepare ? () => changes : undefined };
}

/** The user's word on a call rests on its place in the script, and not on the order in which it is asked. */
function judge({ verdicts }: Script, toolCallId: string, toolName: string) {
  return verdicts[toolName.startsWith("mcp.") ? 0 : Number(toolCallId.split("_")[1]) % verdicts.length]!;
}

const listTurns = ({ turns }: Script) => turns.map((_, index) => `Question ${index}`);

export async function runSdk(setup: Setup, isStreamed: boolean) {
  const { options, effects, prepare } = createOptions(setup);
  const messages: ModelMessage[] = [];
  const ends: unknown[] = [];
  for (const text of listTurns(setup.script)) {
    messages.push({ role: "user", content: [{ type: "text", text }] });
    for (;;) {
      const call = { ...options, messages, prepareStep: prepare, stopWhen: stepCountIs(20) };
      const result: any = isStreamed ? streamText(call) : await generateText(call);
      const { content } = (await result.steps).at(-1);
      messages.push(...((await result.responseMessages) ?? (await result.response).messages));
      ends.push({ tokens: (await result.totalUsage).totalTokens });
      const answers = content.flatMap((part: any): object[] => {
        if (part.type === "tool-approval-request") {
          const { toolCallId, toolName, providerExecuted } = part.toolCall;
          return [
            {
              type: "tool-approval-response",
              approvalId: part.approvalId,
              providerExecuted,
              ...judge(setup.script, toolCallId, toolName),
            },
          ];
        }
        if (part.type !== "tool-call" || part.toolName !== "locate" || part.invalid) return [];
        const output = judge(setup.script, part.toolCallId, "locate").approved
          ? { type: "json", value: { city: "Oslo" } }
          : { type: "error-text", value: "No signal" };
        return [
          {
            type: "tool-result",
            toolCallId: part.toolCallId,
            toolName: "locate",
            output,
            providerOptions: part.providerMetadata,
          },
        ];
      });
      if (answers.length === 0) break;
      messages.push({ role: "tool", content: answers });
    }
  }
  return { effects, tokens: ends.reduce((sum: number, { tokens }: any) => sum + tokens, 0) };
}

/** Runs an agent to its end or its next question. It stops before each step, and goes on as a new agent on a new connection. */
async function* runStepwise(
  setup: Setup,
  options: object,
  input: unknown,
  streamMode: string | string[],
): AsyncGenerator<any, any> {
  for (let next = input; ; next = null) {
    const checkpointer = new SqliteCheckpointer(setup.file);
    const agent: any = createAgent({ ...options, checkpointer, interruptBefore: ["model", "tools"] } as any);
    try {
      yield* agent.stream(next, { threadId: setup.threadId, streamMode });
      const snapshot = await agent.getState({ threadId: setup.threadId });
      if (!snapshot.atBreakpoint) return snapshot;
    } finally {
      await checkpointer.close();
    }
  }
}

export async function runAgent(setup: Setup) {
  const { options, effects, prepare } = createOptions(setup);
  let snapshot: any;
  for (const text of listTurns(setup.script)) {
    let input: unknown = { messages: [{ role: "user", content: text }] };
    do {
      const run = runStepwise(setup, { ...options, prepare }, input, "updates");
      for (snapshot = undefined; !snapshot; ) snapshot = await run.next().then(({ done, value }) => done && value);
      const answers = snapshot.interrupts.map(({ id, value }: any) => {
        const verdict = judge(setup.script, value.toolCallId, value.toolName);
        return [
          id,
          value.type === "approval" ? verdict : verdict.approved ? { city: "Oslo" } : { toolError: "No signal" },
        ];
      });
      input = new Command({ resume: Object.fromEntries(answers) });
    } while (snapshot.status !== "done");
  }
  return { effects, tokens: sumUsage(snapshot.values.messages).totalTokens };
}

async function holdChat({ script }: Setup, route: (messages: UIMessage[], body: any) => Promise<Response>) {
  const [states, toolCalls, finishReasons]: unknown[][] = [[], [], []];
  const chat = createChat(route, {
    onToolCall: ({ toolCall }: any) => void toolCalls!.push(toolCall),
    onFinish: ({ finishReason }: any) => void finishReasons!.push(finishReason),
  });
  for (const text of listTurns(script)) {
    for (await chat.sendMessage({ text }); ; await chat.sendMessage()) {
      if (chat.error) throw chat.error;
      states!.push(structuredClone(chat.messages));
      const asking = (chat.lastMessage!.parts as any[]).filter(
        ({ type, state }) => state === "approval-requested" || (type === "tool-locate" && state === "input-available"),
      );
      if (asking.length === 0) break;
      for (const { approval, toolCallId, type, toolName = type } of asking) {
        const verdict = judge(script, toolCallId, toolName);
        if (approval) await chat.addToolApprovalResponse({ id: approval.id, ...verdict });
        else if (verdict.approved) await chat.addToolOutput({ tool: "locate", toolCallId, output: { city: "Oslo" } });
        else await chat.addToolOutput({ tool: "locate", toolCallId, state: "output-error", errorText: "No signal" });
      }
    }
  }
  return { states, toolCalls, finishReasons };
}

const onError = () => "Hidden";

export function chatWithSdk(setup: Setup) {
  const { options, prepare } = createOptions(setup);
  return holdChat(setup, async (sent) => {
    const messages = await convertToModelMessages(sent, { tools: options.tools });
    const result = streamText({ ...options, messages, prepareStep: prepare, stopWhen: stepCountIs(20) });
    return result.toUIMessageStreamResponse({ onError, sendSources: true });
  });
}

export async function chatWithAgent(setup: Setup) {
  const { options, effects, prepare } = createOptions(setup);
  const route = async (sent: UIMessage[]) => {
    const run: any = runStepwise(setup, { ...options, prepare }, await fromChat(sent), ["messages", "custom"]);
    return toChatResponse(run, { onError });
  };
  return { chat: await holdChat(setup, route), effects };
}

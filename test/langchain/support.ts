import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { ChatAnthropic } from "@langchain/anthropic";
import { AIMessage } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { messages } from "stepgraph/langchain";
import { onTestFinished } from "vitest";
import { single } from "../helpers.js";

/** What the mock answers. `args` is JSON text. `hold` keeps the answer open after its first word. */
export interface Reply {
  text?: string;
  reasoning?: string;
  calls?: { id: string; name: string; args: string }[];
  hold?: Promise<unknown>;
  /** Whether the token limit has ended it. */
  isLimited?: boolean;
  /** The stream closes before the first event whose JSON this matches. */
  closeAt?: RegExp;
}

export const PROVIDERS = ["openai", "responses", "anthropic"] as const;

/** A real model, whose provider is a mock on the loopback address. By default it echoes the last message. */
export async function mockModel(
  provider: (typeof PROVIDERS)[number] = "openai",
  reply: (request: any, count: number) => Reply = (request) => ({ text: `You said ${lastText(request)}` }),
  fields: object = {},
) {
  const [requests, dropped]: any[][] = [[], []];
  const server = createServer(async (request, response) => {
    const body: any = await json(request);
    const count = requests.push(body);
    response.on("close", () => response.writableEnded || dropped.push(body));
    const answer = reply(body, count);
    await respond(response, { ...answer, ...FORMATS[provider](answer, `answer_${count}`) }, body.stream);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const common = { model: "mock", apiKey: "none", maxRetries: 0, ...fields };
  const model: any =
    provider === "anthropic"
      ? new ChatAnthropic({ ...common, anthropicApiUrl: baseURL })
      : new ChatOpenAI({ ...common, configuration: { baseURL }, useResponsesApi: provider === "responses" });
  return { model, requests, dropped };
}

export function lastText(request: any): string {
  const { content } = (request.messages ?? request.input).at(-1);
  return typeof content === "string" ? content : content.map((part: any) => part.text ?? part.content).join("");
}

/** The ids of the calls and of the results in a request, in order, for any provider. */
export function listCallIds(request: any): string[] {
  return (request.messages ?? request.input).flatMap((item: any) =>
    [item, ...(item.tool_calls ?? []), ...(Array.isArray(item.content) ? item.content : [])].flatMap((part) => {
      const result = part.tool_call_id ?? part.tool_use_id ?? (part.type === "function_call_output" && part.call_id);
      if (result) return `result ${result}`;
      return /^(function|function_call|tool_use)$/.test(part.type) ? `call ${part.call_id ?? part.id}` : [];
    }),
  );
}

async function respond(response: ServerResponse, { whole, events, hold, closeAt }: any, streams: boolean) {
  response.setHeader("content-type", streams ? "text/event-stream" : "application/json");
  for (const { isWord, ...event } of streams ? events : []) {
    if (closeAt?.test(JSON.stringify(event))) break;
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    if (isWord) await hold;
  }
  await hold;
  response.end(streams ? undefined : JSON.stringify(whole()));
}

const words = (text = "") => text.match(/\S+\s*/g) ?? [];
const halves = (text: string) => [text.slice(0, 5), text.slice(5)];

const FORMATS = {
  openai({ text, calls = [], hold, isLimited }: Reply, id: string) {
    const chunk = (delta: object, finish_reason: string | null = null) => ({
      id,
      model: "mock",
      choices: [{ index: 0, delta, finish_reason }],
    });
    const finish_reason = isLimited ? "length" : calls.length > 0 ? "tool_calls" : "stop";
    const usage = { prompt_tokens: 3, completion_tokens: 4, total_tokens: 7 };
    const toCall = (call: any, args: string) => ({
      id: call.id,
      type: "function",
      function: { name: call.name, arguments: args },
    });
    const events = [
      chunk({ role: "assistant", content: "" }),
      ...words(text).map((content) => ({ ...chunk({ content }), isWord: true })),
      ...calls.flatMap((call, index) => [
        chunk({ tool_calls: [{ index, ...toCall(call, "") }] }),
        ...halves(call.args).map((part) => chunk({ tool_calls: [{ index, function: { arguments: part } }] })),
      ]),
      chunk({}, finish_reason),
      { id, choices: [], usage },
    ];
    const tool_calls = calls.length > 0 ? calls.map((call) => toCall(call, call.args)) : undefined;
    const message = { role: "assistant", content: text ?? null, tool_calls };
    return { events, hold, whole: () => ({ id, model: "mock", choices: [{ message, finish_reason }], usage }) };
  },

  responses({ text, calls = [], hold, isLimited }: Reply, id: string) {
    const content = [{ type: "output_text", text, annotations: [] }];
    const said = text ? [{ type: "message", id: `msg_${id}`, role: "assistant", content }] : [];
    const called = calls.map(({ id, name, args }) => ({
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: args,
    }));
    const output: any[] = [...said, ...called];
    const usage = { input_tokens: 3, output_tokens: 4, total_tokens: 7 };
    const status = isLimited ? "incomplete" : "completed";
    const response = { id: `resp_${id}`, object: "response", model: "mock", status, output, usage };
    const events = [
      { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
      ...output.flatMap((item, output_index) => [
        { type: "response.output_item.added", output_index, item: { ...item, content: [], arguments: "" } },
        ...(item.content ? words(text) : halves(item.arguments)).map((delta) => ({
          type: item.content ? "response.output_text.delta" : "response.function_call_arguments.delta",
          ...{ item_id: item.id, output_index, content_index: 0, delta, isWord: true },
        })),
        { type: "response.output_item.done", output_index, item },
      ]),
      { type: `response.${status}`, response },
    ];
    return { events, hold, whole: () => response };
  },

  anthropic({ text, reasoning, calls = [], hold, isLimited }: Reply, id: string) {
    const stop_reason = isLimited ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
    const usage = { input_tokens: 3, output_tokens: 4 };
    const message = { id, type: "message", role: "assistant", model: "mock", usage };
    const thinking = [
      { type: "thinking_delta", thinking: reasoning },
      { type: "signature_delta", signature: "signed" },
    ];
    const blocks: any[] = [
      reasoning && [{ type: "thinking", thinking: "" }, thinking],
      text && [{ type: "text", text: "" }, words(text).map((text) => ({ type: "text_delta", text }))],
      ...calls.map(({ id, name, args }) => [
        { type: "tool_use", id, name, input: {} },
        halves(args).map((partial_json) => ({ type: "input_json_delta", partial_json })),
      ]),
    ].filter(Boolean);
    const events = [
      { type: "message_start", message: { ...message, content: [] } },
      ...blocks.flatMap(([content_block, deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta: object) => ({ type: "content_block_delta", index, delta, isWord: true })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ];
    const content = () => [
      ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: "signed" }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: JSON.parse(args) })),
    ];
    return { events, hold, whole: () => ({ ...message, stop_reason, content: content() }) };
  },
};

/** A graph of one node, named "a", over a conversation. */
export const chat = (node: any, options?: any) => single(node, options, { messages: messages() });

/** Each message as "type: text". */
export const show = (list: readonly any[]) => list.map(({ type, text }) => `${type}: ${text}`);

/** What a message holds. */
export const fields = (message: object) =>
  Object.fromEntries(Object.entries(message).filter(([key, value]) => !key.startsWith("lc_") && value !== undefined));

/** An answer that calls tools, each given as [name, args]. */
export const calling = (...calls: [string, object][]) =>
  new AIMessage({ content: "", tool_calls: calls.map(([name, args], index) => ({ id: `c${index}`, name, args })) });

/** Reads a run's `messages` stream to its end. */
export async function listen(graph: any, input: unknown, options: object = {}) {
  const events: any[] = [];
  let values: any;
  for await (const chunk of graph.stream(input, { ...options, streamMode: ["messages", "values"] })) {
    if (chunk.type === "messages") events.push(chunk.data);
    else if (chunk.type === "values") values = chunk.data;
  }
  return { events, values, tokens: events.filter(({ type }) => type === "text-delta").map(({ text }) => text) };
}

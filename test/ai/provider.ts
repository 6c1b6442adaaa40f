import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { onTestFinished } from "vitest";

export type Handler = (response: ServerResponse, body: any) => unknown;

/** A chat completions server on this machine, which meets each request with the next handler, and a model that calls it. */
export async function localProvider(...handlers: Handler[]) {
  const requests: { at: number; body: any }[] = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ at: performance.now(), body });
    (handlers.length > 1 ? handlers.shift() : handlers[0])!(response, body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { baseURL, requests, model: createOpenAICompatible({ name: "local", baseURL })("small") };
}

export function send(response: ServerResponse, delta: object, finish_reason: string | null = null): void {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
}

function answering(message: object, deltas: object[], finish_reason: string): Handler {
  return (response, body) => {
    if (!body.stream) return response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason }] }));
    for (const delta of deltas) send(response, delta);
    send(response, {}, finish_reason);
    response.end("data: [DONE]\n\n");
  };
}

export function says(...words: string[]): Handler {
  const deltas = words.map((content) => ({ content }));
  return answering({ role: "assistant", content: words.join("") }, deltas, "stop");
}

export function calls(name: string, input: object): Handler {
  const text = JSON.stringify(input);
  const call = (args: string) => [
    { index: 0, id: `call_${name}`, type: "function", function: { name, arguments: args } },
  ];
  const deltas = [
    { tool_calls: call(text.slice(0, 1)) },
    { tool_calls: [{ index: 0, function: { arguments: text.slice(1) } }] },
  ];
  return answering({ role: "assistant", tool_calls: call(text) }, deltas, "tool_calls");
}

export function refuses(status: number, headers = {}): Handler {
  return (response) =>
    response.writeHead(status, headers).end(JSON.stringify({ error: { message: `Status ${status}` } }));
}

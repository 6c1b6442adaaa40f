// One server on this machine that plays the three providers and an MCP server, for their real clients.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createMCPClient } from "@ai-sdk/mcp";
import { createOpenAI } from "@ai-sdk/openai";
import type { Block, Provider } from "./script.js";
import { WIRE } from "./wire.js";

/** An answer, which may break off before the events that end its stream. */
export type Answer = Block[] & { breaksOff?: boolean };

const LOOKUP = {
  name: "lookup",
  title: "Dictionary",
  description: "Looks a word up",
  inputSchema: { type: "object", properties: { word: { type: "string" } } },
};

function answerMcp({ method, params }: any): object | undefined {
  if (method === "initialize")
    return {
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "mock", version: "1" },
    };
  if (method === "tools/list") return { tools: [LOOKUP] };
  if (method !== "tools/call") return undefined;
  const { word } = params.arguments;
  return { content: [{ type: "text", text: `About ${word}` }], isError: word === "missing" };
}

export async function startMock() {
  const sessions: { provider: Provider; answers: Answer[]; requests: any[] }[] = [];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const body: any = await json(request);
    const sendJson = (value: object) =>
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (request.url === "/mcp") {
      if (body.id === undefined) return response.writeHead(202).end();
      const result = answerMcp(body);
      return sendJson({
        jsonrpc: "2.0",
        id: body.id,
        ...(result ? { result } : { error: { code: -32601, message: "No such method" } }),
      });
    }
    const { provider, answers, requests } = sessions[Number(request.url!.split("/")[1])]!;
    const answer = answers[requests.push(body) - 1];
    if (!answer) return response.writeHead(400).end('{"error":{"message":"The script has run out."}}');
    const { whole, events, end } = WIRE[provider](answer, body);
    if (!body.stream && !request.url!.includes("stream")) return sendJson(whole);
    const sent = answer.breaksOff ? events : [...events, ...end];
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(sent.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const mcp = await createMCPClient({ transport: { type: "http", url: `${origin}/mcp` } });

  /** A model that gives these answers, the provider's own tools, and the requests that it gets. */
  function connect(provider: Provider, answers: Answer[]): { model: any; hosted: any; requests: any[] } {
    const requests: any[] = [];
    let ids = 0;
    const settings = {
      apiKey: "none",
      baseURL: `${origin}/${sessions.push({ provider, answers, requests }) - 1}`,
      generateId: () => `id_${++ids}`,
    };
    if (provider === "anthropic") {
      const anthropic = createAnthropic(settings);
      return {
        model: anthropic("claude-sonnet-4-5"),
        hosted: { web_search: anthropic.tools.webSearch_20250305() },
        requests,
      };
    }
    if (provider === "openai") {
      const openai = createOpenAI(settings);
      const docs = openai.tools.mcp({
        serverLabel: "docs",
        serverUrl: "https://example.com/",
        requireApproval: "always",
      });
      return { model: openai("gpt-5"), hosted: { docs }, requests };
    }
    const google = createGoogleGenerativeAI(settings);
    return {
      model: google("gemini-3-pro-preview"),
      hosted: { code_execution: google.tools.codeExecution({}) },
      requests,
    };
  }

  async function close() {
    await mcp.close();
    server.close().closeAllConnections();
  }
  return { connect, mcpTools: await mcp.tools(), close };
}

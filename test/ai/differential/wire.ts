// A script's answer as each provider sends it: whole, or as the events of a stream.
import type { Block, Provider } from "./script.js";

const halves = (text: string) => [text.slice(0, 3), text.slice(3)].filter(Boolean);
const hasCall = (blocks: Block[]) => blocks.some(({ type }) => type === "call");

/** An open call is a web search in a turn that the provider has paused. */
function anthropic(blocks: Block[]) {
  const found = (id: string) => ({
    type: "web_search_tool_result",
    tool_use_id: id,
    content: [
      {
        type: "web_search_result",
        url: "https://example.com/",
        title: "Found",
        encrypted_content: "e",
        page_age: null,
      },
    ],
  });
  const content = blocks.flatMap((block): any[] => {
    if (block.type === "call") return [{ type: "tool_use", id: block.id, name: block.name, input: block.input }];
    if (block.type === "hosted-result") return [found(block.id)];
    if (block.type === "hosted")
      return [
        { type: "server_tool_use", id: block.id, name: "web_search", input: { query: "q" } },
        ...(block.open ? [] : [found(block.id)]),
      ];
    return [
      block.type === "text"
        ? { type: "text", text: block.text }
        : { type: "thinking", thinking: block.text, signature: "signed" },
    ];
  });
  const stop_reason = hasCall(blocks)
    ? "tool_use"
    : content.at(-1).type === "server_tool_use"
      ? "pause_turn"
      : "end_turn";
  const message = {
    type: "message",
    id: "msg",
    role: "assistant",
    model: "m",
    usage: { input_tokens: 10, output_tokens: 5 },
  };
  const split = (part: any): [start: object, deltas: object[]] => {
    if (part.type === "text")
      return [{ ...part, text: "" }, halves(part.text).map((text) => ({ type: "text_delta", text }))];
    if (part.type === "thinking")
      return [
        { type: "thinking", thinking: "" },
        [
          { type: "thinking_delta", thinking: part.thinking },
          { type: "signature_delta", signature: part.signature },
        ],
      ];
    if (!part.input) return [part, []];
    return [
      { ...part, input: {} },
      halves(JSON.stringify(part.input)).map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ];
  };
  const events = content
    .map(split)
    .flatMap(([content_block, deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]);
  return {
    whole: { ...message, content, stop_reason },
    events: [{ type: "message_start", message: { ...message, content: [] } }, ...events],
    end: [{ type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 5 } }, { type: "message_stop" }],
  };
}

/** An open call is one of a hosted MCP server, which asks for an approval. */
function openai(blocks: Block[], request: any) {
  const mcp = { server_label: "docs", name: "find", arguments: '{"q":"x"}' };
  const output = blocks.flatMap((block, index): any[] => {
    if (block.type === "call")
      return [
        {
          type: "function_call",
          id: `fc_${block.id}`,
          call_id: block.id,
          name: block.name,
          arguments: JSON.stringify(block.input),
          status: "completed",
        },
      ];
    if (block.type === "hosted")
      return [
        block.open
          ? { type: "mcp_approval_request", id: block.id, ...mcp }
          : { type: "mcp_call", id: block.id, status: "completed", ...mcp, output: "Found" },
      ];
    if (block.type === "hosted-result") {
      const isApproved = request.input.some((item: any) => item.approval_request_id === block.id && item.approve);
      return isApproved
        ? [
            {
              type: "mcp_call",
              id: `done_${block.id}`,
              approval_request_id: block.id,
              status: "completed",
              ...mcp,
              output: "Found",
            },
          ]
        : [];
    }
    const id = `${block.text.replace(" ", "_")}_${index}`;
    return block.type === "text"
      ? [
          {
            type: "message",
            id,
            role: "assistant",
            content: [{ type: "output_text", text: block.text, annotations: [] }],
          },
        ]
      : [{ type: "reasoning", id, encrypted_content: "e", summary: [{ type: "summary_text", text: block.text }] }];
  });
  const listDeltas = (item: any): object[] => {
    if (item.type === "message")
      return halves(item.content[0].text).map((delta) => ({ type: "response.output_text.delta", delta }));
    if (item.type === "function_call")
      return halves(item.arguments).map((delta) => ({ type: "response.function_call_arguments.delta", delta }));
    if (item.type !== "reasoning") return [];
    return ["part.added", "text.delta", "part.done"].map((name) => ({
      type: `response.reasoning_summary_${name}`,
      summary_index: 0,
      delta: item.summary[0].text,
    }));
  };
  const response = { id: "resp", created_at: 1, model: "m", usage: { input_tokens: 10, output_tokens: 5 } };
  const events = output.flatMap((item, output_index) => [
    {
      type: "response.output_item.added",
      output_index,
      item: item.type === "function_call" ? { ...item, arguments: "" } : item,
    },
    ...listDeltas(item).map((delta) => ({ ...delta, item_id: item.id, output_index })),
    { type: "response.output_item.done", output_index, item },
  ]);
  return {
    whole: { ...response, output },
    events: [{ type: "response.created", response }, ...events],
    end: [{ type: "response.completed", response }],
  };
}

/** Google leaves no call open, so it runs its code, and then calls a tool of ours. */
function google(blocks: Block[]) {
  const parts = blocks.flatMap((block): object[] => {
    if (block.type === "call")
      return [{ functionCall: { name: block.name, args: block.input }, thoughtSignature: `signed_${block.id}` }];
    if (block.type === "hosted-result") return [];
    if (block.type !== "hosted") return [{ text: block.text, ...(block.type === "reasoning" && { thought: true }) }];
    const code = [
      { executableCode: { language: "PYTHON", code: "print(1)" } },
      { codeExecutionResult: { outcome: "OUTCOME_OK", output: "1" } },
    ];
    return block.open ? [...code, { functionCall: { name: "count", args: {} }, thoughtSignature: "signed" }] : code;
  });
  const usageMetadata = { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 };
  const chunk = (some: object[], finishReason?: string) => ({
    candidates: [{ content: { role: "model", parts: some }, finishReason }],
    usageMetadata,
  });
  return { whole: chunk(parts, "STOP"), events: parts.map((part) => chunk([part])), end: [chunk([], "STOP")] };
}

export const WIRE: Record<
  Provider,
  (blocks: Block[], request: any) => { whole: object; events: object[]; end: object[] }
> = { anthropic, openai, google };

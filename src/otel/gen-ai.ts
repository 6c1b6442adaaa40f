// OpenTelemetry's semantic conventions for generative AI: the spans `invoke_agent` and `execute_tool`.
import type { Attributes, Span } from "@opentelemetry/api";
import type { RunInfo, TaskInfo } from "../index.js";
import type { TraceNote } from "../tools/trace-notes.js";

/** The conventions' names for providers, where the AI SDK has others. */
const PROVIDERS = new Map([
  ["google", "gcp.gemini"],
  ["amazon-bedrock", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["mistral", "mistral_ai"],
  ["xai", "x_ai"],
]);

/** A run's span. It becomes an agent's when one of its tasks says that it is one. */
export class AgentSpan {
  private isAgent = false;
  private inputTokens = 0;
  private outputTokens = 0;

  constructor(
    private readonly span: Span,
    private readonly run: RunInfo,
  ) {}

  add(note: Exclude<TraceNote, { type: "tool-error" }>): void {
    if (note.type === "agent") this.markAgent(note);
    else if (this.isAgent) this.addAnswer(note);
  }

  private markAgent({ provider, modelId }: Extract<TraceNote, { type: "agent" }>): void {
    if (this.isAgent) return;
    this.isAgent = true;
    const { graph, threadId } = this.run;
    this.span.updateName(graph ? `invoke_agent ${graph}` : "invoke_agent");
    this.span.setAttributes({
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": graph,
      "gen_ai.conversation.id": threadId,
      "gen_ai.provider.name": provider && toProviderName(provider),
      "gen_ai.request.model": modelId,
    });
  }

  private addAnswer({ inputTokens, outputTokens, finishReason }: Extract<TraceNote, { type: "answer" }>): void {
    this.inputTokens += inputTokens;
    this.outputTokens += outputTokens;
    this.span.setAttributes({
      "gen_ai.usage.input_tokens": this.inputTokens,
      "gen_ai.usage.output_tokens": this.outputTokens,
      "gen_ai.response.finish_reasons": [finishReason],
    });
  }
}

/** The name and the attributes of a task's span, if the task is a tool call. */
export function describeToolCall({ kind, input }: TaskInfo): { name: string; attributes: Attributes } | undefined {
  const { toolName, toolCallId, providerExecuted } = Object(kind === "node" && Object(input).call);
  if (typeof toolName !== "string" || typeof toolCallId !== "string") return undefined;
  return {
    name: `execute_tool ${toolName}`,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": toolName,
      "gen_ai.tool.call.id": toolCallId,
      "gen_ai.tool.type": providerExecuted ? "extension" : "function",
    },
  };
}

/** The AI SDK's names are such as `anthropic.messages`. */
function toProviderName(provider: string): string {
  const [name = provider] = provider.split(".");
  return /^google.?vertex/i.test(provider) ? "gcp.vertex_ai" : (PROVIDERS.get(name) ?? name);
}

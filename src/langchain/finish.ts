// How a model's answer ended. Each provider says so in a field of its own.
import type { BaseMessage } from "@langchain/core/messages";

/** The providers whose every answer says how it ended. */
const KNOWN_PROVIDERS = /^(openai|anthropic|google(-genai|-vertexai)?)$/;

/** Whether a streamed answer lacks its end. LangChain takes a stream that just closes for a whole answer. */
export function isBrokenOff(answer: BaseMessage): boolean {
  return KNOWN_PROVIDERS.test(Object(answer.response_metadata).model_provider) && !findFinishReason(answer);
}

/** Whether the token limit or a content filter ended an answer. */
export function isCutByLimit(answer: BaseMessage): boolean {
  return /^(length|max_tokens|content_filter|safety|recitation|incomplete)$/i.test(findFinishReason(answer) ?? "");
}

function findFinishReason({ response_metadata, additional_kwargs }: BaseMessage): string | undefined {
  const { finish_reason, stop_reason, status, finishReason } = Object({ ...additional_kwargs, ...response_metadata });
  // Gemini's are in capitals. LangChain adds a "stop" of its own to any stream from Vertex AI, however that ends.
  return finish_reason ?? stop_reason ?? status ?? /^[A-Z_]+/.exec(finishReason ?? "")?.[0];
}

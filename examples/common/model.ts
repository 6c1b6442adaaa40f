import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModel } from "ai";
import { type ModelPrompt, type ReplyFunction, scriptedModel } from "stepgraph/testing";

/** The model that the environment names, or else one that follows the script. It says which. */
export function chooseModel(script: ReplyFunction): LanguageModel {
  const { MODEL_BASE_URL: baseURL, MODEL_ID: id, MODEL_API_KEY: apiKey } = process.env;
  if (!baseURL && !id) {
    console.log("Running on a scripted model. For a real one, set MODEL_BASE_URL, MODEL_ID and MODEL_API_KEY.\n");
    return scriptedModel(script);
  }
  if (!baseURL || !id) throw new Error("Set both MODEL_BASE_URL and MODEL_ID, or neither.");
  console.log(`Running on ${id}.\n`);
  return createOpenAICompatible({ name: "provider", baseURL, apiKey, supportsStructuredOutputs: true })(id);
}

/** For a script: the system prompt. */
export function systemOf([first]: ModelPrompt): string {
  return first?.role === "system" ? first.content : "";
}

/** For a script: the tools' results so far, by the tool's name. A call that was denied or failed gives `undefined`. */
export function resultsIn(prompt: ModelPrompt): Map<string, unknown> {
  const parts = prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
  return new Map(
    parts
      .filter((part) => part.type === "tool-result")
      .map(({ toolName, output }) => [
        toolName,
        output.type === "text" || output.type === "json" ? output.value : undefined,
      ]),
  );
}

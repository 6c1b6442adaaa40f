import { generateText, stepCountIs, streamText } from "ai";
import { instantModel, tools } from "./model.js";
import { drain, serveLoops } from "./workload.js";

serveLoops(({ calls, saved, streamed }) => {
  const call = { model: instantModel(calls), tools, prompt: "Count", stopWhen: stepCountIs(calls + 1) };
  if (saved) return undefined;
  return streamed ? () => drain(streamText(call).fullStream) : () => generateText(call);
});

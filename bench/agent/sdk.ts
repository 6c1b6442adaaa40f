import { generateText, stepCountIs, streamText } from "ai";
import { instantModel, tools } from "./model.js";
import { drain, measureLoops } from "./workload.js";

const times = await measureLoops(({ calls, saved, streamed }) => {
  const call = { model: instantModel(calls), tools, prompt: "Count", stopWhen: stepCountIs(calls + 1) };
  if (saved) return undefined;
  return streamed ? () => drain(streamText(call).fullStream) : () => generateText(call);
});
console.log(JSON.stringify(times));

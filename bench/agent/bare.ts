// One bare `generateText` or `streamText` for each answer, with the conversation so far. With the argument "forget",
// each is sent only the first message, which no real loop could do, and which is the least that so many calls cost.
import { generateText, type ModelMessage, streamText } from "ai";
import { instantModel, tools } from "./model.js";
import { drain, serveLoops } from "./workload.js";

const forgets = process.argv.includes("forget");

serveLoops(({ calls, streamed }) => {
  const [calling, answering] = [instantModel(calls), instantModel(0)];
  return async () => {
    const messages: ModelMessage[] = [{ role: "user", content: "Count" }];
    const onStepFinish = (step: { response: { messages: ModelMessage[] } }): void => {
      if (!forgets) messages.push(...step.response.messages);
    };
    for (let call = 0; call <= calls; call++) {
      const options = { model: call < calls ? calling : answering, tools, messages, onStepFinish };
      await (streamed ? drain(streamText(options).fullStream) : generateText(options));
    }
  };
});

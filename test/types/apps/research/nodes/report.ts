import type { ModelMessage } from "ai";
import { Send } from "stepgraph";
import { textOf } from "stepgraph/ai";
import { forReport } from "../state.js";

const { node, router } = forReport;
const findTopic = (history: ModelMessage[]) => textOf(history.findLast(({ role }) => role === "user"));

export const outline = node(async (s, { context }) => ({
  outline: Array.from({ length: context.sections }, (_, n) => ({ name: `${findTopic(s.messages)}${n}`, sources: [] })),
  usage: { outline: 1 },
}));

export const writeSections = router((s) => s.outline.map((section) => new Send("section", { section })), {
  needs: ["outline"],
});

export const assemble = node((s) => ({ report: s.written.map(({ content }) => content).join("\n") }));

export const reply = node((s) => ({ messages: [{ role: "assistant", content: s.report }] }), { needs: ["report"] });

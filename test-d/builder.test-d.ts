import { lastValue, START, StateGraph, typed } from "stepgraph";
import { expectError, expectType } from "tsd";
import { z } from "zod";

const builder = new StateGraph(
  { n: lastValue<number>(), text: lastValue<string>().optional() },
  { context: z.object({ user: z.string().default("") }) },
);

builder.addNode("a", (s, { context, interrupt }) => {
  expectType<{ readonly n: number; readonly text: string | undefined }>(s);
  expectType<string>(context.user);
  expectType<unknown>(interrupt("any question"));
  expectType<number>(interrupt("any question", { answer: z.number() }));
});
builder.addNode("a", (s) => void expectType<string>(s.text), { needs: ["text"] });
builder.addNode("a", (payload) => void expectType<{ readonly id: number }>(payload), {
  input: z.object({ id: z.coerce.number() }),
});
builder.addNode("a", (_, { interrupt }) => void expectType<Date>(interrupt("when?")), {
  ask: typed<string>(),
  answer: z.coerce.date(),
});
builder.addNode("a", () => {}, { onError: (error, s) => void expectType<[unknown, number]>([error, s.n]) });

expectError(builder.addEdge(START, "a"));
expectError(builder.addNode("a", () => {}, { needs: ["txet"] }));

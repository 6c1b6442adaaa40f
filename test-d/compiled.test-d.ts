import {
  type FrozenList,
  lastValue,
  list,
  MemoryCheckpointer,
  type Overwrite,
  START,
  StateGraph,
  typed,
} from "stepgraph";
import { expectAssignable, expectError, expectType } from "tsd";
import { z } from "zod";

const thread = { threadId: "t" };
const child = new StateGraph({ own: lastValue<Date>().optional() })
  .addNode("inner", () => ({ own: new Date() }))
  .addEdge(START, "inner")
  .compile();
const builder = new StateGraph(
  { n: z.string().transform(Number), log: list<string>(), answer: z.string() },
  { input: { n: z.string().transform(Number) }, events: typed<boolean>() },
)
  .addNode("count", (s) => (s.n ? { n: "1", log: ["x"] } : { n: "2", answer: "" }))
  .addNode("child", child)
  .addEdge(START, "count")
  .addEdge("count", "child");

const result = await builder.compile().invoke({ n: "1" });
expectType<"done">(result.status);
expectType<{ readonly n: number; readonly log: FrozenList<string>; readonly answer: string | undefined }>(
  result.values,
);
expectError(builder.compile().getState(thread));

const graph = builder
  .addNode("pay", () => {}, { ask: typed<{ amount: number }>(), answer: z.boolean() })
  .addNode("name", () => {}, { ask: typed<string>() })
  .addEdge("child", "pay")
  .addEdge("pay", "name")
  .compile({ checkpointer: new MemoryCheckpointer() });

const run = await graph.invoke({}, thread);
if (run.status === "paused") {
  expectType<string | undefined>(run.values.answer);
  expectType<readonly ("count" | "child" | "pay" | "name")[]>(run.next);
  for (const question of run.interrupts) {
    if (question.node === "pay") expectType<{ amount: number }>(question.value);
    else expectType<string>(question.value);
  }
}
for await (const snapshot of graph.getStateHistory(thread)) expectType<number>(snapshot.values.n);

for await (const chunk of graph.stream(null, {
  ...thread,
  streamMode: ["values", "updates", "custom", "tasks", "checkpoints", "messages"],
})) {
  if (chunk.type === "values") expectType<number>(chunk.data.n);
  else if (chunk.type === "custom") expectType<boolean>(chunk.data);
  else if (chunk.type === "tasks") expectType<string>(chunk.data.id);
  else if (chunk.type === "checkpoints") expectType<number>(chunk.data.values.n);
  else if (chunk.type === "messages") expectType<string>(chunk.data.type);
  else if (chunk.type === "paused") expectType<string>(chunk.data.interrupts[0]!.id);
  else if (chunk.node === "count") {
    expectType<number>(chunk.data.n);
    expectAssignable<readonly string[] | Overwrite | undefined>(chunk.data.log);
  }
}
for await (const chunk of graph.stream(null, { ...thread, subgraphs: true })) {
  if (chunk.type === "updates" && chunk.node === "inner") expectType<Date>(chunk.data.own);
}

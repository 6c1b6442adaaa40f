import {
  type AnyGraph,
  entrypoint,
  type Graph,
  lastValue,
  MemoryCheckpointer,
  START,
  StateGraph,
  typed,
} from "stepgraph";
import { createRunner, type Runner } from "stepgraph/runner";
import { expectAssignable, expectType } from "tsd";
import { z } from "zod";

const checkpointer = new MemoryCheckpointer();
const orders = new StateGraph(
  { order: z.string(), total: lastValue<number>().optional() },
  { inbox: { paid: z.number() } },
)
  .addNode("pay", (_, { receive }) => ({ total: receive("paid").data }), { ask: typed<{ amount: number }>() })
  .addEdge(START, "pay")
  .compile({ name: "orders", checkpointer });
const count = entrypoint(
  { name: "count", checkpointer, ask: typed<string>(), inbox: { stop: z.null() } },
  (text: string) => text.length,
);
declare const named: Graph<{ url: string }, { size: number }>;
declare const unnamed: AnyGraph;
const runner = createRunner({ graphs: { orders, count, named, unnamed } });
expectAssignable<Pick<Runner, "run" | "tick" | "shutdown" | "result" | "cancel">>(runner);

const paid = await (await runner.start("orders", { order: "" })).result();
if (paid.status === "done") expectType<string>(paid.values.order);
else {
  expectType<number | undefined>(paid.values.total);
  expectType<readonly "pay"[]>(paid.next);
  expectType<{ amount: number }>(paid.interrupts[0]!.value);
  expectType<Date | undefined>(paid.wakeAt);
}

const counted = await (await runner.start("count", "text")).result();
if (counted.status === "done") expectType<number>(counted.values);
else expectType<string>(counted.interrupts[0]!.value);

const fetched = await (await runner.start("named", { url: "" })).result();
if (fetched.status === "done") expectType<number>(fetched.values.size);
else expectType<number | undefined>(fetched.values.size);

expectType<unknown>((await (await runner.start("unnamed", { any: 1 })).result()).values);

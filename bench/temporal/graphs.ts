import { setTimeout as sleep } from "node:timers/promises";
import { type Checkpointer, END, lastValue, list, Send, START, StateGraph, typed } from "stepgraph";

export const TASK_QUEUE = "bench";

/** The graphs that both the suite and its workers run. */
export function graphsOn(checkpointer: Checkpointer) {
  const steps = new StateGraph({ left: lastValue<number>(), waitMs: lastValue<number>().default(0) })
    .addNode("step", async (s) => {
      if (s.waitMs > 0) await sleep(s.waitMs);
      return { left: s.left - 1 };
    })
    .addEdge(START, "step")
    .addConditionalEdges("step", (s) => (s.left > 0 ? "step" : END))
    .compile({ checkpointer });

  const fanOut = new StateGraph({ width: lastValue<number>(), waitMs: lastValue<number>(), done: list<number>() })
    .addNode("part", ({ n, waitMs }) => sleep(waitMs, { done: [n] }), {
      input: typed<{ n: number; waitMs: number }>(),
      taskQueue: TASK_QUEUE,
    })
    .addConditionalEdges(START, ({ width, waitMs }) =>
      Array.from({ length: width }, (_, n) => new Send("part", { n, waitMs })),
    )
    .compile({ checkpointer });

  const clock = new StateGraph({ ticks: lastValue<number>(), waitMs: lastValue<number>() })
    .addNode("tick", async ({ ticks, waitMs }, { emit }) => {
      for (let n = 0; n < ticks; n++) await sleep(waitMs).then(() => emit(Date.now()));
    })
    .addEdge(START, "tick")
    .compile({ checkpointer });

  return { steps, fanOut, clock };
}

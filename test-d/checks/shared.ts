import {
  lastValue,
  list,
  MemoryCheckpointer,
  reducer,
  remainingSteps,
  START,
  StateGraph,
  type StateOf,
  typed,
} from "stepgraph";
import { z } from "zod";

export const state = {
  topic: z.string(),
  tags: lastValue<string[]>().default(() => []),
  notes: list<string>(),
  report: lastValue<string>().optional(),
  stage: lastValue<"open" | "closed">().default("open"),
  count: z.number().default(0),
  lines: reducer(
    (all: string[], line: string) => [...all, line],
    () => [],
  ),
  left: remainingSteps(),
};
export type State = StateOf<typeof state>;

export const noop = () => {};
export const write = () => ({ report: "" });
export const checkpointer = new MemoryCheckpointer();
export const thread = { threadId: "t" };
export const takesUrl = { input: typed<{ url: string }>() };
export const asksApproval = { ask: typed<{ draft: string }>(), answer: z.boolean() };

/** START -> plan */
export const one = new StateGraph(state).addNode("plan", noop).addEdge(START, "plan");
/** The same, and "publish" with no edge yet. */
export const two = one.addNode("publish", noop);
/** The same, and "worker" that takes a Send. */
export const sending = one.addNode("worker", noop, takesUrl);
/** The same, and "publish" that needs the report. */
export const needy = one.addNode("publish", noop, { needs: ["report"] });

export const plain = one.compile();
export const saved = new StateGraph(state, { events: typed<{ percent: number }>() })
  .addNode("plan", () => ({ count: 1 }))
  .addNode("review", (_, { interrupt }) => ({ report: String(interrupt({ draft: "" })) }), asksApproval)
  .addEdge(START, "plan")
  .addEdge("plan", "review")
  .compile({ checkpointer });
export const personal = new StateGraph(state, { context: z.object({ user: z.string() }) })
  .addNode("plan", noop)
  .addEdge(START, "plan")
  .compile();

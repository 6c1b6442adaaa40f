import { Command, END } from "stepgraph";
import { z } from "zod";
import { Action, node, Step } from "../state.js";

const timed =
  <Args extends unknown[], Result>(work: (...args: Args) => Promise<Result>) =>
  async (...args: Args) => {
    const start = performance.now();
    return work(...args).finally(() => performance.measure("node", { start }));
  };

export const execute = node(
  timed(async (s, { context, emit }) => {
    const [action, ...rest] = s.plan;
    if (!action) return;
    emit({ remaining: rest.length });
    try {
      return { plan: rest, done: [[action, await context.tools.run(action)]], spent: 1 };
    } catch (error) {
      return { plan: rest, error: String(error) };
    }
  }),
  { timeout: 10_000 },
);

export const approve = node(
  (s, { interrupt }) => {
    const decision = interrupt({ actions: s.plan });
    if (decision.type === "refuse") return new Command({ goto: END, update: { status: "refused" } });
    return new Command({ goto: Step.Execute, update: decision.type === "edit" ? { plan: decision.plan } : {} });
  },
  {
    ask: z.object({ actions: z.array(Action) }),
    answer: z.union([
      z.object({ type: z.enum(["accept", "refuse"]) }),
      z.object({ type: z.literal("edit"), plan: z.array(Action) }),
    ]),
  },
);

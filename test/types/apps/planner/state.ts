// Plan and execute, as a service: names in an enum, a Zod object as the state, a tool that needs approval.
import { define, lastValue, list, reducer, remainingSteps, typed } from "stepgraph";
import { z } from "zod";

export enum Step {
  Plan = "plan",
  Approve = "approve",
  Execute = "execute",
  Replan = "replan",
}

export const Action = z.discriminatedUnion("tool", [
  z.object({ tool: z.literal("search"), query: z.string() }),
  z.object({ tool: z.literal("email"), to: z.array(z.string()) }),
]);
export type Action = z.infer<typeof Action>;

export const Request = z.object({ goal: z.string(), budget: z.coerce.number().default(10) });

export const state = {
  ...Request.shape,
  plan: lastValue<Action[]>().default(() => []),
  status: lastValue<"planning" | "working" | "done" | "refused">().default("planning"),
  error: lastValue<string | undefined>().default(() => undefined),
  done: list<[action: Action, result: string]>(),
  spent: reducer(
    (sum: number, cents: number) => sum + cents,
    () => 0,
  ),
  left: remainingSteps(),
};

export interface Tools {
  run(action: Action): Promise<string>;
}
export const schemas = { context: typed<{ tools: Tools }>(), events: z.object({ remaining: z.number() }) };
export const { node, router } = define(state, schemas);

import { END } from "stepgraph";
import type { z } from "zod";
import { type Action, node, type Request, router, Step } from "../state.js";

const draftPlan = async ({ goal }: z.infer<typeof Request>): Promise<Action[]> => [
  { tool: "search", query: goal },
  { tool: "email", to: ["team@example.com"] },
];

export const plan = node(async (s) => ({ plan: await draftPlan(s), status: "working" }));

export const replan = node(async function replan(s) {
  if (s.plan.length === 0 || s.left < 3 || s.spent >= s.budget) return { status: "done" };
  return { error: undefined };
});

export const next = router(({ status, plan: [first] }) => {
  if (status !== "working" || !first) return END;
  switch (first.tool) {
    case "email":
      return Step.Approve;
    case "search":
      return Step.Execute;
  }
});

import { type Checkpointer, Command, MemoryCheckpointer, type PersistentGraph, START, StateGraph } from "stepgraph";
import { approve, execute } from "./nodes/execute.js";
import { next, plan, replan } from "./nodes/plan.js";
import { Step, schemas, state, type Tools } from "./state.js";

class Planner {
  private readonly graph: PersistentGraph<{ goal: string }, { status: string; spent: number }, { tools: Tools }>;

  constructor(
    private readonly tools: Tools,
    checkpointer: Checkpointer,
  ) {
    this.graph = new StateGraph(state, schemas)
      .addNodes({ [Step.Plan]: plan, [Step.Approve]: approve })
      .addSequence({ [Step.Execute]: execute, [Step.Replan]: replan })
      .addEdge(START, Step.Plan)
      .addConditionalEdges(Step.Plan, next)
      .addConditionalEdges(Step.Replan, next)
      .compile({ checkpointer });
  }

  async pursue(goal: string) {
    const options = { threadId: goal, context: { tools: this.tools } };
    let run = await this.graph.invoke({ goal }, options);
    while (run.status === "paused") run = await this.graph.invoke(new Command({ resume: { type: "accept" } }), options);
    return `${run.values.status} for ${run.values.spent}`;
  }
}

export const main = (): Promise<string> =>
  new Planner({ run: async ({ tool }) => tool }, new MemoryCheckpointer()).pursue("tides");

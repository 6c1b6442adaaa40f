// A graph whose type is written out.
import { Command, type Graph, type PersistentGraph, START, StateGraph } from "stepgraph";
import { z } from "zod";
import { needy, one, personal, plain, saved, thread } from "./shared.js";

type Topic = { topic: string };
type Notes = { notes: readonly string[]; count: number };

// Mistake: a Graph with another input
const named: Graph<Topic, Notes> = plain;
// @ts-expect-error ... The input lacks 'topic', which is required
plain satisfies Graph<{ count: number }, Notes>;
// @ts-expect-error ... The input has 'title', which is not an input key
plain satisfies Graph<Topic & { title: string }, Notes>;
// @ts-expect-error ... 'title' does not exist
named.invoke({ title: "" });

// Mistake: a Graph with another output
(await named.invoke({ topic: "" })).values.count.toFixed();
// @ts-expect-error ... Type 'undefined' is not assignable to type 'string'
plain satisfies Graph<Topic, { report: string }>;
plain satisfies Graph<Topic, { notes: string[]; report?: string | undefined }>;

// Mistake: a Graph without its context
const withContext: Graph<Topic, Notes, { user: string }> = personal;
// @ts-expect-error ... Type 'undefined' is not assignable to type '{ user: string; }'
personal satisfies Graph<Topic, Notes>;
withContext.invoke({ topic: "" }, { context: { user: "" } });
// @ts-expect-error Expected 2 arguments
withContext.invoke({ topic: "" });

// On a thread it can pause, and only a graph with a checkpointer has threads.
class Service {
  readonly graph: PersistentGraph<Topic, Notes> = saved;
  async answer() {
    const run = await this.graph.invoke(new Command({ resume: true }), thread);
    // @ts-expect-error 'run.values.count' is possibly 'undefined'
    if (run.status === "paused") run.values.count.toFixed();
    else run.values.count.toFixed();
    for await (const chunk of this.graph.stream(null, { ...thread, streamMode: "values" }))
      if (chunk.type === "values") chunk.data.notes;
    return (await this.graph.getState(thread))?.values.notes;
  }
}
new Service().graph satisfies Graph<Topic, Notes>;
// @ts-expect-error ... it has no threads
plain satisfies PersistentGraph<Topic, Notes>;

// It can be a node.
const quiz = { topic: z.string(), report: z.string() };
const reporter: Graph<Topic, { report: string }> = new StateGraph(quiz, {
  input: { topic: quiz.topic },
  output: { report: quiz.report },
})
  .addNode("write", (s) => ({ report: s.topic }))
  .addEdge(START, "write")
  .compile();
export const parent = needy.addNode("sub", reporter).addEdge("plan", "sub").addEdge("sub", "publish").compile();
one.addNode("sub", named);
declare const titled: Graph<{ title: string }, Notes>;
// @ts-expect-error Subgraph 'sub' requires 'title', which the parent lacks
one.addNode("sub", titled);
declare const counting: Graph<Topic, { count: string }>;
// @ts-expect-error Subgraph 'sub' has another type for 'count'
one.addNode("sub", counting);

import { lastValue, START, StateGraph } from "stepgraph";
import { z } from "zod";
import { noop, personal, plain, state } from "./shared.js";

// Mistake: a missing input key
plain.invoke({ topic: "" });
// @ts-expect-error The input lacks 'topic', which is required
plain.invoke({ count: 1 });

// Mistake: an unknown input key
plain.invoke({ topic: "", tags: [] });
// @ts-expect-error The input has 'tag', which is not an input key (did you mean 'tags'?)
plain.invoke({ topic: "", tag: [] });

// Mistake: input of the wrong type
plain.invoke({ topic: "" });
// @ts-expect-error The input has the wrong type for 'topic'
plain.invoke({ topic: 1 });

// Mistake: reading outside the output
new StateGraph(state, { output: { notes: state.notes } })
  .addNode("plan", noop)
  .addEdge(START, "plan")
  .compile()
  .invoke({ topic: "" })
  .then(({ values }) => values.notes);
new StateGraph(state, { output: { notes: state.notes } })
  .addNode("plan", noop)
  .addEdge(START, "plan")
  .compile()
  .invoke({ topic: "" })
  // @ts-expect-error Property 'count' does not exist
  .then(({ values }) => values.count);

// Mistake: a key with another type in the input
new StateGraph(state, { input: { topic: z.string() } });
// @ts-expect-error 'topic' has another type in input
new StateGraph(state, { input: { topic: z.number() } });

// Mistake: a key with another type in the output
new StateGraph(state, { output: { count: lastValue<number>() } });
// @ts-expect-error 'count' has another type in output
new StateGraph(state, { output: { count: lastValue<string>() } });

// Mistake: a managed value in the input or output
new StateGraph(state, { output: { count: state.count } });
// @ts-expect-error 'left' is managed by the run, and cannot be output
new StateGraph(state, { output: { left: state.left } });

// Mistake: a missing context
personal.invoke({ topic: "" }, { context: { user: "" } });
// @ts-expect-error The options lack the graph's context
personal.invoke({ topic: "" });

// Mistake: a context of the wrong type
personal.invoke({ topic: "" }, { context: { user: "" } });
// @ts-expect-error Type 'number' is not assignable to type 'string'
personal.invoke({ topic: "" }, { context: { user: 1 } });

import { StateGraph, typed } from "stepgraph";
import { saved, state, thread } from "./shared.js";

// Mistake: a chunk's data against its mode
for await (const chunk of saved.stream(null, { ...thread, streamMode: ["values", "custom"] })) {
  if (chunk.type === "values") chunk.data.count;
  // @ts-expect-error Property 'count' does not exist
  if (chunk.type === "custom") chunk.data.count;
}

// Mistake: an update chunk against its node
for await (const chunk of saved.stream(null, thread)) {
  if (chunk.type === "updates" && chunk.node === "review") chunk.data.report;
  // @ts-expect-error Property 'report' does not exist
  if (chunk.type === "updates" && chunk.node === "plan") chunk.data.report;
}

// Mistake: an event of the wrong type
new StateGraph(state, { events: typed<{ percent: number }>() }).addNode("n", (_, { emit }) => emit({ percent: 1 }));
// @ts-expect-error Type 'string' is not assignable to type 'number'
new StateGraph(state, { events: typed<{ percent: number }>() }).addNode("n", (_, { emit }) => emit({ percent: "1" }));

// Mistake: an unknown key in a snapshot
saved.getState(thread).then((snapshot) => snapshot?.values.report);
// @ts-expect-error Property 'reprot' does not exist
saved.getState(thread).then((snapshot) => snapshot?.values.reprot);

// Mistake: an unknown node in a snapshot
saved.getState(thread).then((snapshot) => snapshot?.next.includes("review"));
// @ts-expect-error Argument of type '"reveiw"' is not assignable
saved.getState(thread).then((snapshot) => snapshot?.next.includes("reveiw"));

// Mistake: an edit of the wrong type
saved.updateState(thread, { count: 1 });
// @ts-expect-error updateState writes the wrong type for 'count'
saved.updateState(thread, { count: "1" });

// Mistake: an unknown asNode
saved.updateState(thread, {}, { asNode: "review" });
// @ts-expect-error asNode is 'reveiw', which is not a node (did you mean 'review'?)
saved.updateState(thread, {}, { asNode: "reveiw" });

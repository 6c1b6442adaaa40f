import { Command, lastValue, START, StateGraph, untracked } from "stepgraph";
import { asksApproval, checkpointer, noop, one, saved, thread } from "./shared.js";

// Mistake: a question of the wrong type
one.addNode("n", (_, { interrupt }) => void interrupt({ draft: "" }), asksApproval);
// @ts-expect-error Type 'number' is not assignable to type 'string'
one.addNode("n", (_, { interrupt }) => void interrupt({ draft: 1 }), asksApproval);

// Mistake: misuse of an answer
one.addNode("n", (_, { interrupt }) => void interrupt({ draft: "" }).valueOf(), asksApproval);
// @ts-expect-error Property 'trim' does not exist on type 'boolean'
one.addNode("n", (_, { interrupt }) => void interrupt({ draft: "" }).trim(), asksApproval);

// Mistake: a resume of the wrong type
saved.invoke(new Command({ resume: true }), thread);
// @ts-expect-error resume has the wrong type for this graph's answers
saved.invoke(new Command({ resume: "yes" }), thread);

// Mistake: reading interrupts before testing the status
saved.invoke({}, thread).then((run) => run.status === "paused" && run.interrupts);
// @ts-expect-error Property 'interrupts' does not exist
saved.invoke({}, thread).then((run) => run.interrupts);

// Mistake: no threadId with a checkpointer
saved.invoke({ topic: "" }, thread);
// @ts-expect-error The graph has a checkpointer, so the options need a threadId
saved.invoke({ topic: "" });

// Mistake: a question with no checkpointer
one.addNode("n", noop, asksApproval).addEdge("plan", "n").compile({ checkpointer: "inherit" }).invoke({ topic: "" });
// @ts-expect-error The graph pauses at 'n', so it needs a checkpointer
one.addNode("n", noop, asksApproval).addEdge("plan", "n").compile().invoke({ topic: "" });

// Mistake: a breakpoint with no checkpointer
one.compile({ checkpointer, interruptBefore: ["plan"] }).stream({ topic: "" }, thread);
// @ts-expect-error The graph pauses at 'plan', so it needs a checkpointer
one.compile({ interruptBefore: ["plan"] }).stream({ topic: "" }, thread);

// Mistake: a function in checkpointed state
new StateGraph({ run: untracked<() => void>() }).addNode("plan", noop).addEdge(START, "plan").compile({ checkpointer });
// @ts-expect-error 'run' holds a function, which cannot be checkpointed
new StateGraph({ run: lastValue<() => void>() }).addNode("plan", noop).addEdge(START, "plan").compile({ checkpointer });

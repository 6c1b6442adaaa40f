import { END, START, StateGraph } from "stepgraph";
import { checkpointer, noop, one, state, two } from "./shared.js";

// Mistake: an edge from an unknown node
one.addEdge("plan", END);
// @ts-expect-error An edge leaves 'paln', which is not a node (did you mean 'plan'?)
one.addEdge("paln", END);

// Mistake: an edge to an unknown node
two.addEdge("plan", "publish");
// @ts-expect-error An edge goes to 'pubish', which is not a node (did you mean 'publish'?)
two.addEdge("plan", "pubish");

// Mistake: an edge out of END
one.addEdge(START, "plan");
// @ts-expect-error An edge cannot leave END
one.addEdge(END, "plan");

// Mistake: an edge into START
one.addEdge("plan", END);
// @ts-expect-error An edge cannot enter START
one.addEdge("plan", START);

// Mistake: an unknown source in a join
two.addEdge(["plan", "publish"], END);
// @ts-expect-error An edge leaves 'other', which is not a node. Known:
two.addEdge(["plan", "other"], END);

// Mistake: a duplicate name
one.addNode("next", noop);
// @ts-expect-error Node 'plan' is added twice
one.addNode("plan", noop);

// Mistake: a reserved name
one.addNode("end", noop);
// @ts-expect-error '__end__' is reserved, and cannot name a node
one.addNode(END, noop);

// Mistake: no entry
new StateGraph(state).addNode("plan", noop).addEdge(START, "plan").compile();
// @ts-expect-error The graph has no edge from START
new StateGraph(state).addNode("plan", noop).compile();

// Mistake: an unreachable node
two.addEdge("plan", "publish").compile();
// @ts-expect-error Node 'publish' cannot be reached from START
two.compile();

// Mistake: an unreachable cycle
two.addEdge("plan", "publish").addEdge("publish", "publish").compile();
// @ts-expect-error Node 'publish' cannot be reached from START
two.addEdge("publish", "publish").compile();

// Mistake: invoke on the builder
one.compile().invoke({ topic: "" });
// @ts-expect-error Property 'invoke' does not exist
one.invoke({ topic: "" });

// Mistake: a typo in interruptBefore
one.compile({ checkpointer, interruptBefore: ["plan"] });
// @ts-expect-error Cannot interrupt at 'plna', which is not a node (did you mean 'plan'?)
one.compile({ checkpointer, interruptBefore: ["plna"] });

// Mistake: a typo in interruptAfter
one.compile({ checkpointer, interruptAfter: ["plan"] });
// @ts-expect-error Cannot interrupt at 'Plan', which is not a node (did you mean 'plan'?)
one.compile({ checkpointer, interruptAfter: ["Plan"] });

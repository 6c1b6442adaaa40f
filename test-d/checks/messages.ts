// Mistakes that are refused in any case, and whose errors have to say the right thing, once.
import { Command, END, lastValue, list, type Runtime, START, StateGraph } from "stepgraph";
import { needy, noop, one, two, write } from "./shared.js";

type Order = { paid: boolean; lines: { qty: number }[]; by: { kind: "card"; last4: string } | { kind: "cash" } };
const shop = new StateGraph({ order: lastValue<Order>(), seen: lastValue<Map<string, Date>>() });

// Mistake: a wrong type deep in a value
shop.addNode("n", (s) => ({ order: { ...s.order, lines: [{ qty: 1 }] } }));
// @ts-expect-error Node 'n' writes the wrong type for 'order', at order.lines[].qty
shop.addNode("n", (s) => ({ order: { ...s.order, lines: [{ qty: "1" }] } }));
// @ts-expect-error at order.by.last4
shop.addNode("n", (s) => ({ order: { ...s.order, by: { kind: "card" } } }));

// Mistake: changing a value deep in the state
shop.addNode("n", (s) => void s.order.lines.toReversed().push({ qty: 1 }));
// @ts-expect-error The state is frozen. Return an update
shop.addNode("n", (s) => void s.order.lines.push({ qty: 1 }));
shop.addNode("n", (s) => {
  // @ts-expect-error Cannot assign to 'qty' because it is a read-only property
  for (const line of s.order.lines) line.qty++;
  // @ts-expect-error The state is frozen
  s.seen.clear();
});

// Mistake: a node with the wrong parameter
one.addNode("n", (s: { count: number }) => ({ count: s.count }));
// @ts-expect-error Node 'n' reads another type for 'count'
one.addNode("n", (s: { count: string }) => ({ topic: s.count }));
// @ts-expect-error Node 'n' reads 'report' as present, but it may be empty. List it under needs
one.addNode("n", (s: { report: string }) => ({ topic: s.report }));
// @ts-expect-error Node 'n' has a first parameter that does not fit its input
one.addNodes({ n: (topic: string) => ({ topic }) });
// @ts-expect-error Node 'n' has a second parameter that does not fit the runtime
one.addNode("n", (_, { emit }: Runtime<unknown, number>) => emit(1));

// Mistake: a channel that is not called
new StateGraph({ notes: list<string>() }).addNode("n", (s) => ({ notes: s.notes.map((note) => note) }));
// @ts-expect-error 'notes' is a function that makes a channel. Call it, as in list<string>()
new StateGraph({ notes: list<string> })
  .addNode("n", (s) => ({ notes: s.notes.map((note) => note) }))
  .addEdge(START, "n")
  .compile();
// @ts-expect-error 'count' must be a channel or a schema
new StateGraph({ count: 0 });

// Mistake: an edge before its node
one.addNode("later", noop).addEdge("plan", "later").compile();
// @ts-expect-error Add a node before its edges
one.addEdge("plan", "later").addNode("later", noop).compile();

// Mistake: a subgraph that is not compiled
one.addNode("sub", one.compile());
// @ts-expect-error Node 'sub' is a graph that has not been compiled. Call its compile()
one.addNode("sub", one);
// @ts-expect-error Node 'n' must be a function or a compiled graph
one.addNode("n", write());

// @ts-expect-error Node 'n' must be a function or a compiled graph
one.addNodes({ n: {} });
// @ts-expect-error Node 'n' writes something that is not an object of keys
one.addNode("n", () => new Map([["count", 1]]));

// Mistake: a router that returns an object
one.addConditionalEdges("plan", () => END);
// @ts-expect-error The router returns an object, but a router cannot write
one.addConditionalEdges("plan", (s) => ({ next: s.topic }));

// @ts-expect-error The router returns an object
one.addConditionalEdges("plan", () => ({}));
// @ts-expect-error The router returns a value of type unknown
one.addConditionalEdges("plan", (): unknown => END);

// Of the unreachable nodes, those are named that nothing leads to.
// @ts-expect-error Refused<"Node 'publish' cannot be reached from START.">
two.addNodes({ x: noop, y: noop }).addEdge("publish", "x").addEdge("x", "y").compile();

// A refused call is the only error, and the graph keeps its type.
const graphs = [
  // @ts-expect-error An edge goes to 'pubish'
  two.addEdge("plan", "pubish").compile(),
  // @ts-expect-error An edge leaves 'paln'
  two.addEdge("paln", "publish").compile(),
  // @ts-expect-error The path map names 'pubish'
  two.addConditionalEdges("plan", (s) => s.stage, { open: "pubish", closed: END }).compile(),
  needy
    // @ts-expect-error writes 'reprot'
    .addNode("w", () => ({ reprot: "" }))
    .addEdge("plan", "w")
    .addEdge("w", "publish")
    .compile(),
  needy
    // @ts-expect-error writes 'reprot'
    .addNode("w", (s) => new Command({ update: { reprot: s.topic }, goto: "publish" }))
    .addEdge("plan", "w")
    .compile(),
] as const;
graphs[0].invoke({ topic: "" }).then(({ values }) => values.notes.map((note) => note.length));
graphs[1].invoke({ topic: "" }).then(({ values }) => values.notes.map((note) => note.length));
graphs[2].invoke({ topic: "" }).then(({ values }) => values.notes.map((note) => note.length));
graphs[3].invoke({ topic: "" }).then(({ values }) => values.notes.map((note) => note.length));
graphs[4].invoke({ topic: "" }).then(({ values }) => values.notes.map((note) => note.length));
// @ts-expect-error The graph has no checkpointer, so it has no threads
graphs[0].getState({ threadId: "t" }).then((snapshot) => snapshot?.values.count);

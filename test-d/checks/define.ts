import { Command, define, END, lastValue, Send, START, StateGraph, typed } from "stepgraph";
import { z } from "zod";
import { checkpointer, noop, one, state, thread } from "./shared.js";

const { node, router } = define(state);
const draft = node(async (s) => ({ report: s.topic, stage: "closed" }));
const maybeDraft = node((s) => (s.count ? { report: s.topic } : { count: 1 }));
const publish = node((s) => ({ count: s.report.length }), { needs: ["report"] });
const worker = node(({ url }) => ({ notes: [url] }), { input: typed<{ url: string }>() });
const approve = node((_, { interrupt }) => ({ count: +interrupt("?") }), { ask: typed<string>(), answer: z.boolean() });

// Mistake: a wrong update in a defined node
node((s) => ({ count: s.count + 1 }));
// @ts-expect-error The node writes 'cuont', which is not a state key (did you mean 'count'?)
const misspelt = node((s) => ({ cuont: s.count + 1 }));
one.addNode("n", misspelt).compile();

// Mistake: a defined node whose needs are not met
one.addNodes({ draft, publish }).addEdge("plan", "draft").addEdge("draft", "publish").compile();
// @ts-expect-error Node 'publish' needs 'report', which some path to it has not written
one.addNodes({ maybeDraft, publish }).addEdge("plan", "maybeDraft").addEdge("maybeDraft", "publish").compile();
one.addSequence({ draft, publish }).addEdge("plan", "draft").compile();
// @ts-expect-error Node 'publish' needs 'report'
one.addSequence({ noop, publish }).addEdge("plan", "noop").compile();
// @ts-expect-error Node 'n' needs 'report'
one.addNode("n", publish, { timeout: 1 }).addEdge("plan", "n").compile();

// Mistake: a typo in a defined router
const toPlan = router(() => "plan");
one.addConditionalEdges("plan", toPlan).compile();
const toPaln = router(() => "paln");
// @ts-expect-error Node 'plan' goes to 'paln', which is not a node (did you mean 'plan'?)
one.addConditionalEdges("plan", toPaln).compile();

// Mistake: a router that needs what its node may not write
const byReport = router((s) => (s.report.length ? END : "plan"), { needs: ["report"] });
one.addNode("n", draft).addConditionalEdges("n", byReport);
// @ts-expect-error The router reads 'report' as present, but it may be empty
one.addNode("n", maybeDraft).addConditionalEdges("n", byReport);

// Mistake: a node that was defined for another state
one.addNode(
  "n",
  define({ topic: z.string() }).node((s) => ({ topic: s.topic })),
);
const foreign = define({ title: lastValue<string>() }).node((s) => console.log(s.title));
// @ts-expect-error Node 'n' reads 'title', which is not in its input
one.addNode("n", foreign);

// Mistake: a defined node that expects another channel
const keepsNotes = define({ notes: lastValue<string[]>(), count: state.count });
const replaces = keepsNotes.node((s) => ({ notes: [...s.notes, "more"] }));
const appends = define({ notes: state.notes }).node(async () => new Command({ update: { notes: ["more"] } }));
one.addNodes({ appends, reads: keepsNotes.node((s) => new Command({ update: { count: s.notes.length } })) });
one.addNodes({ annotated: keepsNotes.node((): Command<"plan"> => new Command({ goto: "plan" })) });
// @ts-expect-error Node 'n' expects no reducer for 'notes', but the graph has one
one.addNode("n", replaces);
new StateGraph({ notes: lastValue<string[]>(), count: state.count }).addNodes({ replaces });
// @ts-expect-error Node 'appends' expects a reducer for 'notes', but the graph has none
new StateGraph({ notes: lastValue<string[]>() }).addNodes({ appends });

// Mistake: a node whose context the graph lacks
const context = typed<{ user: string }>();
const greet = define(state, { context }).node((_, runtime) => ({ report: runtime.context.user }));
new StateGraph(state, { context }).addNodes({ greet, draft });
// @ts-expect-error Node 'n' needs a context that the graph lacks
one.addNode("n", greet);

// Every other option comes along too.
// @ts-expect-error both write 'report'
one.addNodes({ x: draft, y: draft }).addEdge("plan", "x").addEdge("plan", "y").compile();
const lastDraft = node(() => ({ report: "" }), { defer: true });
one.addNodes({ x: draft, y: lastDraft }).addEdge("plan", "x").addEdge("plan", "y").compile();

const fanOut = router((s) => s.tags.map((url) => new Send("worker", { url })));
one.addNodes({ worker }).addConditionalEdges("plan", fanOut).compile();
const wrongFanOut = router((s) => s.tags.map((uri) => new Send("worker", { uri })));
// @ts-expect-error sends the wrong payload to 'worker', at url
one.addNodes({ worker }).addConditionalEdges("plan", wrongFanOut);
// @ts-expect-error takes a Send payload
one.addNode("worker", worker).addEdge("plan", "worker");
one.addNode("worker", worker, { cache: { key: ({ url }) => url } });

const asking = one.addNodes({ approve }).addEdge("plan", "approve");
asking.compile({ checkpointer }).invoke(new Command({ resume: true }), thread);
// @ts-expect-error resume has the wrong type
asking.compile({ checkpointer }).invoke(new Command({ resume: "yes" }), thread);

const rescued = node(noop, { onError: () => new Command({ goto: "paln" }) });
// @ts-expect-error goes to 'paln'
new StateGraph(state).addNode("plan", rescued).addEdge(START, "plan").compile();
// @ts-expect-error The node goes to 'plan', which is not in its ends
node(() => new Command({ goto: "plan" }), { ends: ["other"] });
// @ts-expect-error The router needs 'reprot', which is not a state key
router(() => END, { needs: ["reprot"] });

const yesOrNo = router(async (s) => s.count > 0);
one.addConditionalEdges("plan", yesOrNo, { true: "plan", false: END }).compile();
// @ts-expect-error which the path map misses
one.addConditionalEdges("plan", yesOrNo, { true: "plan" }).compile();

// A defined node is an ordinary function.
worker({ url: "" }).notes satisfies string[];

// A factory may be generic in its target.
const goTo = <To extends string>(to: To) => node((s) => new Command({ goto: to, update: { count: s.count + 1 } }));
one.addNode("n", goTo("plan")).addEdge("plan", "n").compile();
// @ts-expect-error Node 'n' goes to 'paln'
one.addNode("n", goTo("paln")).addEdge("plan", "n").compile();

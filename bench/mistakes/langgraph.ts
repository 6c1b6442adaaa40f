// The mistakes of test-d/checks, in LangGraph.js's own idiom. «right¦wrong» marks where the two programs differ.

export const PRELUDE = `
import { Annotation, Command, END, interrupt, MemorySaver, Overwrite, Send, START, StateGraph, writer } from "@langchain/langgraph";
const State = Annotation.Root({
  topic: Annotation<string>,
  tags: Annotation<string[]>,
  notes: Annotation<string[]>({ reducer: (all, more) => all.concat(more), default: () => [] }),
  report: Annotation<string | undefined>,
  stage: Annotation<"open" | "closed">,
  count: Annotation<number>,
  lines: Annotation<string[], string>({ reducer: (all, line) => [...all, line], default: () => [] }),
});
type Update = typeof State.Update;
const noop = () => ({});
const write = () => ({ report: "" });
const checkpointer = new MemorySaver();
const thread = { configurable: { thread_id: "t" } };
const one = () => new StateGraph(State).addNode("plan", noop).addEdge(START, "plan");
const two = () => one().addNode("publish", noop);
const sending = () => one().addNode("worker", noop, { input: Annotation.Root({ url: Annotation<string> }) });
const asking = () =>
  new StateGraph(State, { interrupt: interrupt<{ draft: string }, boolean>, writer: writer<{ percent: number }> })
    .addNode("plan", () => ({ count: 1 })).addNode("review", write).addEdge(START, "plan").addEdge("plan", "review");
const plain = one().compile();
const saved = asking().compile({ checkpointer });
const personal = new StateGraph(State, { context: Annotation.Root({ user: Annotation<string> }) }).addNode("plan", noop).addEdge(START, "plan").compile();
`;

/** `undefined` where LangGraph.js lacks the feature, so that the mistake cannot be made. */
export const MISTAKES: Record<string, string | undefined> = {
  "an edge from an unknown node": 'one().addEdge(«"plan"¦"paln"», END);',
  "an edge to an unknown node": 'two().addEdge("plan", «"publish"¦"pubish"»);',
  "an edge out of END": 'one().addEdge(«START¦END», "plan");',
  "an edge into START": 'one().addEdge("plan", «END¦START»);',
  "an unknown source in a join": 'two().addEdge(["plan", «"publish"¦"other"»], END);',
  "a duplicate name": 'one().addNode(«"next"¦"plan"», noop);',
  "a reserved name": 'one().addNode(«"end"¦END», noop);',
  "no entry": 'new StateGraph(State).addNode("plan", noop)«.addEdge(START, "plan")¦».compile();',
  "an unreachable node": 'two()«.addEdge("plan", "publish")¦».compile();',
  "an unreachable cycle": 'two()«.addEdge("plan", "publish")¦».addEdge("publish", "publish").compile();',
  "invoke on the builder": 'one()«.compile()¦».invoke({ topic: "" });',
  "a typo in interruptBefore": 'one().compile({ checkpointer, interruptBefore: [«"plan"¦"plna"»] });',
  "a typo in interruptAfter": 'one().compile({ checkpointer, interruptAfter: [«"plan"¦"Plan"»] });',
  "a typo in goto":
    'two().addNode("r", () => new Command({ goto: «"publish"¦"pubish"» }), { ends: ["publish"] }).addEdge("plan", "r").compile();',
  "a typo in a list of gotos":
    'two().addNode("r", () => new Command({ goto: [END, «"publish"¦"pubish"»] }), { ends: ["publish"] }).addEdge("plan", "r").compile();',
  "a typo in a Command return type":
    'one().addNode("r", (): Command<unknown, Update, "plan" | «"r"¦"x"»> => new Command({ goto: "plan" })).addEdge("plan", "r").compile();',
  "a goto outside its return type":
    '((): Command<unknown, Update, "plan" | "publish"> => new Command({ goto: «"plan"¦"other"» }))();',
  "a goto outside ends": 'two().addNode("r", () => new Command({ goto: «"plan"¦"publish"» }), { ends: ["plan"] });',
  "a router result that is no node":
    'two().addConditionalEdges("plan", (s) => (s.count ? «"publish"¦"pubish"» : END)).compile();',
  "a router that can return nothing": 'one().addConditionalEdges("plan", (s) => (s.count ? "plan" : «END¦undefined»));',
  "a path map that misses a result":
    'two().addConditionalEdges("plan", (s) => (s.count ? "yes" : "no"), { yes: "publish"«, no: END¦» });',
  "a path map that names no node": 'two().addConditionalEdges("plan", () => "yes", { yes: «"publish"¦"pubish"» });',
  "a Send to an unknown node":
    'sending().addConditionalEdges("plan", () => new Send(«"worker"¦"wroker"», { url: "" })).compile();',
  "a Send with the wrong payload":
    'sending().addConditionalEdges("plan", (s) => s.tags.map((tag) => new Send("worker", { «url¦uri»: tag })));',
  "a plain edge into a node that takes a Send": 'sending().addEdge(«"worker", "plan"¦"plan", "worker"»);',
  "a value of the wrong type": 'one().addNode("n", () => ({ stage: «"closed"¦"done"» as const }));',
  "an unknown key": 'one().addNode("n", () => ({ «count¦cuont»: 1 }));',
  "an unknown key beside a correct one": 'one().addNode("n", () => ({ count: 1, «report¦reprot»: "" }));',
  "an unknown key in one branch of several":
    'one().addNode("n", (s) => (s.count ? { count: 1 } : { count: 2, «report¦reprot»: "" }));',
  "an unknown key in an async node": 'one().addNode("n", async () => ({ count: 1, «report¦reprot»: "" }));',
  "an unknown key in a Command's update":
    'one().addNode("n", () => new Command({ update: { count: 1, «report¦reprot»: "" } }));',
  "a reducer's value where its update is due": 'one().addNode("n", () => ({ lines: «"line"¦["line"]» }));',
  "a reducer that disagrees with its own types":
    "Annotation<number>({ reducer: (sum, n) => «sum + n¦String(sum + n)», default: () => 0 });",
  "a default of the wrong type": 'Annotation<number>({ reducer: (_, n) => n, default: () => «0¦"0"» });',
  "an Overwrite of the wrong type": 'one().addNode("n", () => ({ notes: new Overwrite([«"note"¦1»]) }));',
  "an Overwrite on a last value": 'one().addNode("n", () => ({ count: «1¦new Overwrite(1)» }));',
  "writing a managed value": undefined,
  "assigning to the state": 'one().addNode("n", (s) => { «¦s.count = 1;» return {}; });',
  "pushing onto a list in the state": 'one().addNode("n", (s) => ({ count: s.notes.«indexOf¦push»("") }));',
  "reading an optional key as present": 'one().addNode("n", (s) => ({ count: s.report«?¦».length }));',
  "needs on a key that some path has not written": undefined,
  "two parallel nodes that write one last value":
    'one().addNode("x", write).addNode("y", write).addEdge("plan", "x").addEdge(«"x"¦"plan"», "y").compile();',
  "a list of Sends to a node that writes a last value":
    'one().addNode("worker", () => ({ «notes: [""]¦report: ""» })).addConditionalEdges("plan", (s) => s.tags.map((url) => new Send("worker", { url }))).compile();',
  "a missing input key": 'plain.invoke({ «topic: ""¦count: 1» });',
  "an unknown input key": 'plain.invoke({ topic: "", «tags¦tag»: [] });',
  "input of the wrong type": 'plain.invoke({ topic: «""¦1» });',
  "reading outside the output":
    'new StateGraph({ stateSchema: State, output: Annotation.Root({ notes: State.spec.notes }) }).addNode("plan", noop).addEdge(START, "plan").compile().invoke({ topic: "" }).then((values) => values.«notes¦count»);',
  "a key with another type in the input":
    "new StateGraph({ stateSchema: State, input: Annotation.Root({ topic: Annotation<«string¦number»> }) });",
  "a key with another type in the output":
    "new StateGraph({ stateSchema: State, output: Annotation.Root({ count: Annotation<«number¦string»> }) });",
  "a managed value in the input or output": undefined,
  "a missing context": 'personal.invoke({ topic: "" }«, { context: { user: "" } }¦»);',
  "a context of the wrong type": 'personal.invoke({ topic: "" }, { context: { user: «""¦1» } });',
  "a question of the wrong type":
    'asking().addNode("n", () => { interrupt<{ draft: string }, boolean>({ draft: «""¦1» }); return {}; });',
  "misuse of an answer":
    'asking().addNode("n", () => { interrupt<{ draft: string }, boolean>({ draft: "" }).«valueOf¦trim»(); return {}; });',
  "a resume of the wrong type": 'saved.invoke(new Command({ resume: «true¦"yes"» }), thread);',
  "reading interrupts before testing the status":
    "saved.invoke({}, thread).then((run) => «saved.isInterrupted(run) && ¦»run.__interrupt__);",
  "no threadId with a checkpointer": 'saved.invoke({ topic: "" }«, thread¦»);',
  "a question with no checkpointer": 'asking().compile(«{ checkpointer }¦»).invoke({ topic: "" }, thread);',
  "a breakpoint with no checkpointer":
    'one().compile({ «checkpointer, ¦»interruptBefore: ["plan"] }).stream({ topic: "" }, thread);',
  "a function in checkpointed state":
    'new StateGraph(Annotation.Root({ run: Annotation<«string¦() => void»> })).addNode("plan", noop).addEdge(START, "plan").compile({ checkpointer });',
  "a shared key with another type":
    'one().addNode("sub", new StateGraph(Annotation.Root({ topic: Annotation<«string¦number»> })).addNode("x", noop).addEdge(START, "x").compile());',
  "a required input that the parent lacks":
    'one().addNode("sub", new StateGraph(Annotation.Root({ «topic¦other»: Annotation<string> })).addNode("x", noop).addEdge(START, "x").compile());',
  "Command.PARENT to a node that the parent lacks":
    'one().addNode("sub", new StateGraph(Annotation.Root({ count: Annotation<number> })).addNode("x", () => new Command({ graph: Command.PARENT, goto: «"plan"¦"x"» })).addEdge(START, "x").compile()).addEdge("plan", "sub").compile();',
  "Command.PARENT with a key that the parent lacks":
    'one().addNode("sub", new StateGraph(Annotation.Root({ count: Annotation<number> })).addNode("x", () => new Command({ graph: Command.PARENT, update: { «count¦total»: 1 } })).addEdge(START, "x").compile());',
  "a chunk's data against its mode":
    'for await (const chunk of await saved.stream(null, { ...thread, streamMode: ["values", "custom"] })) if (chunk[0] === «"values"¦"custom"») chunk[1].count;',
  "an update chunk against its node":
    'for await (const chunk of await saved.stream(null, { ...thread, streamMode: "updates" })) chunk.«review¦plan»?.report;',
  "an event of the wrong type":
    'asking().addNode("n", () => { writer<{ percent: number }>({ percent: «1¦"1"» }); return {}; });',
  "an unknown key in a snapshot": "saved.getState(thread).then((snapshot) => snapshot.values.«report¦reprot»);",
  "an unknown node in a snapshot":
    'saved.getState(thread).then((snapshot) => snapshot.next.includes(«"review"¦"reveiw"»));',
  "an edit of the wrong type": 'saved.updateState(thread, { count: «1¦"1"» });',
  "an unknown asNode": 'saved.updateState(thread, {}, «"review"¦"reveiw"»);',
};

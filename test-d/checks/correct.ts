// Correct programs that a careless check would refuse.
import {
  BaseChannel,
  type Checkpointer,
  Command,
  END,
  entrypoint,
  interrupt,
  type ListValue,
  lastValue,
  list,
  Overwrite,
  type RunOptions,
  type Runtime,
  reducer,
  Send,
  START,
  StateGraph,
  type StateOf,
  task,
  topic,
  typed,
  type UpdateOf,
  untracked,
} from "stepgraph";
import { z } from "zod";
import {
  asksApproval,
  checkpointer,
  needy,
  noop,
  one,
  plain,
  type State,
  saved,
  sending,
  state,
  takesUrl,
  thread,
  two,
  write,
} from "./shared.js";

declare const text: string;
declare const anything: any;

// Cycles, and targets that are added later
two.addEdge("plan", "publish").addEdge("publish", "plan").compile();
one
  .addNode("r", () => new Command({ goto: "later" }))
  .addNode("later", noop)
  .addEdge("plan", "r")
  .compile();
one
  .addConditionalEdges("plan", () => new Send("later", { url: "" }))
  .addNode("later", noop, takesUrl)
  .compile();

// Routers and path maps
enum Step {
  Plan = "plan",
  Publish = "publish",
}
const STEPS = { next: "publish", stop: END } as const;
two.addConditionalEdges("plan", (s) => (s.count ? Step.Plan : Step.Publish)).compile();
two.addConditionalEdges(Step.Plan, (): Step => Step.Plan, { [Step.Plan]: "publish", [Step.Publish]: END }).compile();
two.addConditionalEdges("plan", (s) => (s.count ? STEPS.next : STEPS.stop)).compile();
two.addConditionalEdges("plan", async (s) => s.count > 1, { true: "publish", false: END }).compile();
two.addConditionalEdges("plan", (s) => s.stage, { open: "plan", closed: "publish" }).compile();
two.addConditionalEdges("plan", (s) => (s.count ? "publish" : END), ["publish"]).compile();
two.addConditionalEdges("plan", (s) => (s.count ? ["plan", "publish"] : [])).compile();
sending
  .addConditionalEdges("plan", (s) => (s.count ? s.tags.map((url) => new Send("worker", { url })) : END), [
    "worker",
    END,
  ])
  .compile();
two.addConditionalEdges("plan", (s) => s.tags.map((topic) => new Send("publish", { ...s, topic }))).compile();
sending
  .addNode("r", (): Command<"worker"> => new Command({ goto: new Send("worker", { url: "" }) }))
  .addEdge("plan", "r")
  .compile();
one
  .addNode("parsed", (n) => ({ count: n.toFixed().length }), { input: z.string().transform(Number) })
  .addConditionalEdges("plan", () => new Send("parsed", "1"))
  .compile();
one
  .addNode("constructor", noop)
  .addNode("a: b | c", noop)
  .addNode("count", noop)
  .addEdge("plan", "constructor")
  .addEdge("plan", "count")
  .addEdge("count", "a: b | c")
  .compile();

// Writers that never meet
one
  .addNodes({ x: write, y: write })
  .addConditionalEdges("plan", (s) => (s.count ? "x" : "y"))
  .compile();
one
  .addNodes({ x: write, y: write })
  .addEdge("plan", text ? "x" : "y")
  .compile();
one.addNode("x", write).addNode("y", write, { defer: true }).addEdge("plan", "x").addEdge("plan", "y").compile();
one
  .addNode("x", write)
  .addNode("y", (s) => (s.count ? { report: "" } : {}))
  .addEdge("plan", "x")
  .addEdge("plan", "y")
  .addEdge("plan", END)
  .compile();
one
  .addNode("x", write, takesUrl)
  .addNode("y", () => ({ count: 1 }), takesUrl)
  .addConditionalEdges("plan", () => [new Send("x", { url: "" }), new Send("y", { url: "" })])
  .compile();
one.addNode("x", plain).addNode("y", plain).addEdge("plan", "x").addEdge("plan", "y").compile();

// Needs that are met
needy
  .addNode("write", write)
  .addEdge("plan", "write")
  .addEdge("write", "publish")
  .addEdge("publish", "write")
  .compile();
needy.addNode("write", write).addEdge(START, "write").addEdge(["plan", "write"], "publish").compile();
needy.addNode("write", write).addEdge(START, "write").addEdge("plan", "publish").compile();
needy
  .addNode("write", (): UpdateOf<typeof state> => ({ report: "" }))
  .addEdge("plan", "write")
  .addEdge("write", "publish")
  .compile();
needy
  .addNode("write", (s) =>
    s.count ? new Command({ goto: "publish", update: { report: "" } }) : new Command({ goto: END }),
  )
  .addEdge("plan", "write")
  .compile();
needy
  .addNode("write", write, { onError: () => ({ count: 0 }) })
  .addEdge("plan", "write")
  .addEdge("write", "publish")
  .compile();
needy
  .addNode("write", () => [{ count: 1 }, { report: "" }])
  .addEdge("plan", "write")
  .addEdge("write", "publish")
  .compile();
needy.addSequence({ first: noop, write, last: noop }).addEdge("plan", "first").addEdge("last", "publish").compile();
needy
  .addNode("sub", one.addNode("write", write).addEdge("plan", "write").compile())
  .addEdge("plan", "sub")
  .addEdge("sub", "publish")
  .compile();
one
  .addNode("last", noop, { needs: ["report"], defer: true })
  .addNodes({ x: noop, write })
  .addEdge("plan", "last")
  .addEdge("plan", "x")
  .addEdge("x", "write")
  .compile();

// Results
const bump = (by: number) => async (s: State) => ({ count: s.count + by });
const review = (s: StateOf<typeof state, "report">, runtime: Runtime<unknown, never, { draft: string }, boolean>) => ({
  count: +runtime.interrupt({ draft: s.report }),
});
one.addNode("a", bump(1)).addNode("b", review, { ...asksApproval, needs: ["report"] });
one.addNode("n", (s) => {
  if (s.count) return { count: 1 };
  if (!s.topic) return { stage: "closed", tags: s.tags, notes: s.notes, report: undefined };
});
one.addNode("n", async (s) =>
  s.count ? { stage: "closed" } : new Command({ goto: "plan", update: { stage: "open", tags: ["x"] } }),
);
one.addNode("n", (s) => (s.count ? { notes: new Overwrite([]) } : { lines: new Overwrite(s.lines) }));
one.addNode("n", () => [
  { stage: "closed" },
  new Command({
    update: [
      ["count", 1],
      ["notes", ["x"]],
    ],
  }),
]);
one.addNodes({ x: () => ({ stage: "closed" }), y: async (s) => ({ stage: s.count ? "open" : "closed" }) });
one
  .addNode("n", () => Promise.reject(new Error()))
  .addEdge("plan", "n")
  .compile();
two
  .addNode("n", noop, { onError: () => new Command({ goto: "publish", update: { stage: "closed" } }) })
  .addEdge("plan", "n")
  .compile();
two
  .setNodeDefaults({
    retry: { maxAttempts: 2 },
    onError: (_, s) => new Command({ goto: "publish", update: { count: s.count } }),
  })
  .compile();

// Unusual values
type Tree = { kind: "leaf" } | { kind: "branch"; children: Tree[] };
type Json = string | number | null | Json[] | { [key: string]: Json };
class Highest extends BaseChannel<number> {
  update = () => true;
  get = () => 0;
  checkpoint = () => 0;
  fromCheckpoint = () => this;
}
new StateGraph({
  tree: lastValue<Tree>().optional(),
  json: lastValue<Json>().default(null),
  any: lastValue<any>(),
  unknown: lastValue<unknown>(),
  messages: list<{ role: "user" | "assistant"; parts: string[] }>(),
  seen: lastValue<Map<string, Date>>().default(() => new Map()),
  news: topic<"a" | "b">(),
  client: untracked<() => void>(),
  highest: new Highest(),
  sum: reducer(
    (sum, n: number) => sum + n,
    () => 0,
  ),
  merged: reducer(
    (all: Record<string, number>, more: Record<string, number>) => ({ ...all, ...more }),
    () => ({}),
  ),
  last: reducer(
    (_: { kind: "a" | "b" } | null, kind: "a" | "b") => ({ kind }),
    () => null,
  ),
})
  .addNode("a", (s) => ({
    tree: { kind: "branch", children: [{ kind: "leaf" }] },
    json: { x: [1] },
    any: s.any.x,
    news: ["a"],
    highest: s.highest + 1,
  }))
  .addNode(
    "b",
    (s) =>
      new Command({ update: { messages: [{ role: "user", parts: [] }], seen: s.seen, sum: s.merged.x, last: "a" } }),
  )
  .addEdge(START, "a")
  .addEdge("a", "b")
  .compile({ checkpointer })
  .invoke({ any: 1, unknown: anything as unknown }, thread);

// Names that are only known as string
two.addConditionalEdges("plan", () => text).compile();
two.addConditionalEdges("plan", () => anything, ["publish"]).compile();
two
  .addNode("r", () => new Command({ goto: text }))
  .addEdge("plan", "r")
  .compile();
two
  .addNode("r", () => anything)
  .addEdge("plan", "r")
  .compile();
needy.addEdge("plan", text).compile();
one.addNode(`n${text}`, noop).addEdge("plan", "n1").compile();
const dynamic = StateGraph.dynamic(state);
for (const name of ["x", "y"]) dynamic.addNode(name, (s) => ({ count: s.count + 1 })).addEdge(START, name);
let growing = StateGraph.dynamic(state);
growing = growing.addNode("w", write).addNode("r", noop, { needs: ["report"] });
dynamic.addNode("z", noop, takesUrl).addConditionalEdges("x", () => new Send("z", { url: "" }));
dynamic.compile({ checkpointer, interruptBefore: ["x"] }).invoke({ topic: "" }, thread);
one.addNode("sub", dynamic.compile()).addEdge("plan", "sub").compile();

// Running
declare const perhaps: Checkpointer | undefined;
declare const input: { topic: string; count?: number };
plain.invoke(input);
plain.invoke(anything);
saved.invoke({}, { threadId: anything }).then((run) => run.status === "paused");
saved.invoke({ count: 1 }, thread);
saved.invoke(new Command({ resume: { [text]: true }, update: { stage: "closed" }, goto: "plan" }), thread);
saved.updateState(thread, { stage: "closed", notes: new Overwrite(["x"]) }, { asNode: "plan" });
one.compile({ checkpointer: perhaps }).invoke({ topic: "" }, thread);
one
  .addNode("n", () => ({ report: interrupt<string>("?") }))
  .addEdge("plan", "n")
  .compile({ checkpointer })
  .invoke(new Command({ resume: "any" }), thread);
const narrow = { question: z.string(), answer: z.string() };
new StateGraph(narrow, {
  input: { question: narrow.question },
  output: { answer: narrow.answer, extra: list<number>() },
})
  .addNode("a", (s: StateOf<typeof narrow, never, { question: typeof narrow.question }>) => ({
    answer: s.question,
    extra: [1],
  }))
  .addEdge(START, "a")
  .compile()
  .invoke({ question: "" })
  .then(({ values }) => values.answer.length + values.extra.length);
new StateGraph({ ...narrow }, { input: { question: narrow.question } }).addNode(
  "a",
  (s: StateOf<typeof narrow, "answer">) => ({ answer: s.answer }),
  { needs: ["answer"] },
);

// Subgraphs
const handoff = (): Command.Parent<"publish"> => new Command({ graph: Command.PARENT, goto: "publish" });
const child = new StateGraph({ topic: z.string(), own: lastValue<number>().default(0) })
  .addNode("x", handoff, asksApproval)
  .addEdge(START, "x")
  .compile();
two
  .addNodes({ child })
  .addEdge("plan", "child")
  .compile({ checkpointer })
  .invoke(new Command({ resume: false }), thread);
one
  .addNode("child", plain, { input: typed<{ topic: string }>() })
  .addConditionalEdges("plan", (s) => s.tags.map((topic) => new Send("child", { topic })))
  .compile();

// The functional API
const draft = task("draft", async (about: string) => about);
entrypoint({ name: "essay", checkpointer, previous: typed<string>() }, async (about: string, { previous, interrupt }) =>
  entrypoint.final({ value: interrupt(previous), save: await draft(about) }),
).invoke(new Command({ resume: 1 }), thread);
task("add", (a: number, b = 2) => a + b)(1);

// Annotations, and values in variables
interface Batch {
  items: string[];
}
const BATCH = z.object({ items: z.array(z.string()) });
const worker = (batch: z.infer<typeof BATCH>) => ({ notes: batch.items });
one
  .addNode("a", worker, { input: BATCH })
  .addNode("b", worker, { input: typed<Batch>() })
  .addConditionalEdges("plan", (s) => [new Send("a", { items: s.notes }), new Send("b", { items: s.notes })])
  .compile();
one.addNode("n", (_: State, { step }: Runtime) => ({ count: step }), asksApproval);
const widened = { needs: ["report"] };
one.addNode("n", noop, widened).addEdge("plan", "n").compile();
const options: RunOptions = { threadId: "t" };
saved.invoke(new Command({ resume: { interrupt_0123: true } }), options);
interface Chat {
  turns: ListValue<{ role: "user" | "assistant"; text: string }>;
}
declare const chat: Chat;
new StateGraph(chat).addNode("w", noop, { input: typed<{ roles: "user"[] }>() }).addNode(
  "n",
  (s) =>
    new Command({
      update: { turns: s.turns.map(({ text }) => ({ role: "user", text })) },
      goto: new Send("w", { roles: s.turns.map(() => "user") }),
    }),
);

// A dynamic graph may be generic
export function holding<Name extends string, Item>(name: Name, item: Item) {
  StateGraph.dynamic({ item: lastValue<Item>() })
    .addNode(name, () => ({ item }))
    .addEdge(START, name)
    .addConditionalEdges(name, () => name)
    .compile();
}

// Values from the state fit ordinary functions
declare function join(tags: string[], ...more: string[]): string;
declare function totalOf(order: { lines: { qty: number }[]; at: Date }, seen: Set<string>): number;
class Account {
  #cents = 0;
  owner = "";
  balance = () => this.#cents;
}
const Shape = z.object({ tags: z.array(z.string()), pair: z.tuple([z.string(), z.number()]) });
new StateGraph({
  ...Shape.shape,
  notes: list<string>(),
  order: lastValue<{ lines: { qty: number }[]; at: Date; account: Account; tree: Tree; json: Json }>(),
  seen: lastValue<Set<string>>(),
  pool: untracked<string[]>(),
})
  .addNode("a", (s) => ({ notes: [join(s.notes, ...s.tags), String(totalOf(s.order, s.seen))], tags: s.notes }))
  .addNode("b", (s: z.infer<typeof Shape>) => ({ tags: s.tags }))
  .addNode("c", (s) => {
    s.order.account satisfies Account;
    s.order.tree satisfies Tree;
    s.order.json satisfies Json;
    s.pool?.push("");
    return { order: s.order };
  });

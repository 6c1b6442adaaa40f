// Graphs whose shape depends on a flag, a fragment or a type parameter.
import { type Checkpointer, Command, END, lastValue, list, Send, START, StateGraph, typed } from "stepgraph";
import { z } from "zod";
import { checkpointer, needy, noop, one, plain, sending, state, thread, two, write } from "./shared.js";

declare const flag: boolean;

// Mistake: a wrong node among those that a flag chooses from
const count = () => ({ count: 1 });
one.addNode("n", flag ? write : count).addNode("m", flag ? plain : (s) => ({ count: s.count }));
// @ts-expect-error Node 'n' writes 'reprot'
one.addNode("n", flag ? write : () => ({ reprot: "" }));
const chosenWriter = needy.addNode("n", flag ? write : count);
// @ts-expect-error Node 'publish' needs 'report'
chosenWriter.addEdge("plan", "n").addEdge("n", "publish").compile();
const [stop, go] = [() => END, (): "publish" => "publish"];
two.addConditionalEdges("plan", flag ? stop : go, ["publish"]).compile();

// Mistake: an edge to a node that only one of two builders has
const chosen = flag ? one.addNode("review", write).addEdge("plan", "review") : one;
const chosenGraph = chosen.addNode("last", count).addEdge("plan", "last").compile({ checkpointer });
chosenGraph.invoke({ topic: "" }, thread).then(({ values }) => values.count.toFixed());
for await (const chunk of chosenGraph.stream(null, thread)) chunk.type satisfies "updates" | "paused";
// @ts-expect-error An edge leaves 'review', which is not a node
chosen.addEdge("review", END);

// Mistake: an optional part that the graph cannot do without
needy
  .addIf(
    flag,
    (b) => b.addNode("short", write).addEdge("plan", "short").addEdge("short", "publish"),
    (b) => b.addNode("long", write).addEdge("plan", "long").addEdge("long", "publish"),
  )
  .compile()
  .invoke({ topic: "" });
needy
  .addIf(flag, (b) => b.addNode("write", write).addEdge(START, "write"))
  .addEdge("plan", "publish")
  // @ts-expect-error ... Node 'publish' needs 'report', which some path to it has not written
  .compile();

// Mistake: a fragment's last value over the graph's list
const keepsNotes = new StateGraph({ notes: lastValue<string[]>() });
one.addFragment(keepsNotes.addNode("n", (s) => console.log(s.notes)));
const replacesNotes = keepsNotes.addNode("n", (s) => ({ notes: [...s.notes, "more"] }));
// @ts-expect-error ... The fragment expects no reducer for 'notes', but the graph has one
one.addFragment(replacesNotes);

// Mistake: a fragment over another state
const review = new StateGraph({ report: state.report })
  .addNode("review", (s) => new Command({ goto: s.report ? "publish" : "fix" }))
  .addNode("fix", write)
  .addEdge("fix", "review");
two.addFragment(review).addEdge("plan", "review").compile();
// @ts-expect-error ... The fragment has 'title', which is not a state key
two.addFragment(new StateGraph({ title: z.string() }));
// @ts-expect-error ... The fragment reads another type for 'report'
two.addFragment(new StateGraph({ report: z.string() }));
// @ts-expect-error Node 'review' goes to 'publish', which is not a node
one.addFragment(review).addEdge("plan", "review").compile();
// @ts-expect-error ... Node 'fix' is added twice
one.addNode("fix", noop).addFragment(review);

// Mistake: a wrong Send that a node returns
sending
  .addNode("n", (s) => s.tags.map((url) => new Send("worker", { url })))
  .addEdge("plan", "n")
  .compile();
// @ts-expect-error Node 'n' sends the wrong payload to 'worker'
sending.addNode("n", async () => new Send("worker", { url: 1 }));

// Enums name nodes, and come out again.
enum Step {
  Plan = "plan",
  Act = "act",
}
const plan = (): Command<Step.Act> => new Command({ goto: Step.Act });
const steps = new StateGraph({}).addNode(Step.Plan, plan).addNodes({ [Step.Act]: noop });
const stepping = steps.addEdge(START, "plan").compile({ checkpointer, interruptBefore: [Step.Act] });
for await (const chunk of stepping.stream({}, thread)) {
  if (chunk.type === "updates") chunk.node satisfies Step;
  else chunk.data.next satisfies readonly Step[];
}
stepping.updateState(thread, {}, { asNode: Step.Plan });
// @ts-expect-error Node 'plan' is added twice
steps.addNode("plan", noop);
// @ts-expect-error Node 'act' cannot be reached
new StateGraph({}).addNode(Step.Plan, noop).addNode(Step.Act, noop).addEdge(START, Step.Plan).compile();

// A checkpointer that may be missing leaves the thread to the caller.
const build = (optional?: Checkpointer) => one.compile({ checkpointer: optional });
(await build().invoke({ topic: "" })).status satisfies "done";
(await build(checkpointer).invoke({}, thread)).status === "paused";
build(checkpointer).getState(thread);
one.compile(flag ? { checkpointer } : {}).invoke({ topic: "" });
one.compile({ ...(flag && { checkpointer }) }).invoke({ topic: "" });

// A state may be generic in its values.
export function mapping<Item, Result extends { id: string }>(work: (item: Item) => Result) {
  return new StateGraph({
    first: lastValue<Item>(),
    items: lastValue<Item[]>(),
    best: lastValue<Result>().optional(),
    results: list<Result>(),
  })
    .addNode("first", (s) => ({ best: work(s.first), results: s.items.map(work) }))
    .addNode("log", (s) =>
      console.log(
        s.best?.id,
        s.results.map(({ id }) => id),
      ),
    )
    .addEdge(START, "first")
    .addConditionalEdges("first", (s) => (s.results.length ? "log" : END))
    .compile({ checkpointer });
}
const lengths = mapping((text: string) => ({ id: text }));
lengths.invoke({ first: "", items: [] }, thread);
// @ts-expect-error The input has the wrong type for 'first'
lengths.invoke({ first: 1 }, thread);

export async function transforming<T>(work: (item: T) => Promise<T>, items: T[], first: T) {
  const graph = new StateGraph({
    items: lastValue<T[]>(),
    first: lastValue<T>(),
    best: lastValue<T>().optional(),
    out: list<T>(),
  })
    .addNode("work", async ({ item }) => ({ out: [await work(item)] }), { input: typed<{ item: T }>() })
    .addNode("pick", async (s) => new Command({ goto: "use", update: { best: await work(s.first) } }))
    .addNode("use", (s) => void work(s.best), { needs: ["best"] })
    .addNode("beside", (s) => ({ first: s.first }))
    .addConditionalEdges(START, (s) => s.items.map((item) => new Send("work", { item })))
    .addConditionalEdges("use", async (s) => ((await work(s.best)) ? "pick" : END))
    .addEdge("work", "pick")
    .addEdge("work", "beside")
    .compile();
  const out: readonly T[] = (await graph.invoke({ items, first })).values.out;
  return out;
}

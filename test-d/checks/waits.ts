import {
  define,
  END,
  entrypoint,
  type Graph,
  getRuntime,
  type InboxData,
  type InterruptOptions,
  lastValue,
  type Mail,
  type MailOf,
  type PersistentGraph,
  type ReceiveOptions,
  type Runtime,
  type Schema,
  type Snapshot,
  START,
  StateGraph,
  type Time,
  typed,
} from "stepgraph";
import { z } from "zod";
import { asksApproval, checkpointer, noop, one, type State, saved, state, thread } from "./shared.js";

const inbox = { paid: z.object({ cents: z.number() }), declined: z.object({}), code: z.string().transform(Number) };
const mailed = new StateGraph(state, { inbox }).addNode("plan", noop).addEdge(START, "plan");
const orders = mailed.compile({ name: "orders", checkpointer });
const napping = one.addNode("nap", (_, { sleep }) => sleep("3d")).addEdge("plan", "nap");
const input = { topic: "" };
declare const runtime: Runtime<unknown, never, unknown, boolean, InboxData<typeof inbox>>;
declare const time: Time;
declare const text: string;
declare const count: number;
declare const anything: any;

// Mistake: a text that is no time
for (const span of [0, "90s", "1.5h", "250ms", "5m", "2w", `${count}d`, new Date(), time] as const) runtime.sleep(span);
runtime.sleep(`${count}h`, { key: "rest" });
runtime.sleep(anything);
// @ts-expect-error '3 days' is not a time. Write a number and one of ms, s, m, h, d or w
runtime.sleep("3 days");
// @ts-expect-error '3x' is not a time
runtime.sleep("3x");
// @ts-expect-error '3 d' is not a time
runtime.sleep("3 d");
// @ts-expect-error '-3d' is not a time
runtime.sleep("-3d");
// @ts-expect-error '300' is not a time
runtime.sleep("300");
// @ts-expect-error A string may not be a time
runtime.sleep(text);
// @ts-expect-error '1h30m' is not a time
runtime.interrupt("", { deadline: "1h30m", otherwise: null });
// @ts-expect-error '1 hour' is not a time
runtime.receive("paid", { deadline: "1 hour" });

// Mistake: a deadline without otherwise
runtime.interrupt("", { deadline: "2d", otherwise: "late", key: "k" });
runtime.interrupt("", { deadline: count, otherwise: null });
runtime.interrupt("", { deadline: time, otherwise: anything });
runtime.interrupt("", { deadline: count ? "2d" : undefined, otherwise: "late" }) satisfies boolean | "late";
runtime.interrupt("", anything);
runtime.interrupt("", count ? { deadline: count, otherwise: "late" } : {}) satisfies boolean | "late";
runtime.interrupt("", count ? { deadline: count, otherwise: "late" } : undefined) satisfies boolean | "late";
// @ts-expect-error A deadline needs otherwise
runtime.interrupt("", { deadline: "2d" });
// @ts-expect-error ... 'otherwise' is missing
runtime.interrupt(anything, { deadline: new Date(), answer: z.number() });
// @ts-expect-error ... 'otherwise' is missing
runtime.interrupt<number>("", { deadline: 5 });

// Mistake: otherwise without a deadline
// @ts-expect-error otherwise is returned when a deadline passes, but there is no deadline
runtime.interrupt("", { otherwise: "late" });

// Mistake: a timeout that the node does not handle
runtime.interrupt("", { deadline: "2d", otherwise: false }) satisfies boolean;
runtime.interrupt<number | "late">("", { deadline: "2d", otherwise: "late" }) satisfies number | "late";
runtime.interrupt<number, "late">("", { deadline: "2d", otherwise: "late" }) satisfies number | "late";
// @ts-expect-error is not assignable to type 'boolean'
export const approved: boolean = runtime.interrupt("", { deadline: "2d", otherwise: "late" });
// @ts-expect-error Object is possibly 'undefined'
runtime.interrupt("", { deadline: "2d", otherwise: undefined, answer: z.string() }).trim();
// @ts-expect-error Object is possibly 'undefined'
runtime.receive("paid", { deadline: 0 }).data;
// @ts-expect-error Object is possibly 'undefined'
runtime.receive("paid", {} as ReceiveOptions).data;
// @ts-expect-error is not assignable
runtime.interrupt<boolean>("", { deadline: "2d", otherwise: "late" });
one.addNode(
  // @ts-expect-error Node 'n' writes the wrong type for 'count'
  "n",
  (_, { interrupt }) => ({ count: interrupt("", { deadline: "2d", otherwise: "late" }) }),
  { answer: z.number() },
);

const choice = z.union([z.object({ by: z.string() }), z.object({ reason: z.string() })]);
const verdict = runtime.interrupt("", { deadline: "2d", otherwise: "late", answer: choice });
if (verdict !== "late" && "by" in verdict) verdict.by.trim();
const review = runtime.interrupt("", {
  deadline: "2d",
  otherwise: { is: "late" },
  answer: z.object({ is: z.literal("ok"), by: z.string() }),
});
if (review.is !== "late") review.by.trim();
// @ts-expect-error Property 'by' does not exist
review.by.trim();

// Mistake: a timeout that looks like an answer
runtime.interrupt("", { deadline: "2d", otherwise: null, answer: z.string() })?.trim();
runtime.interrupt("", { deadline: "2d", otherwise: text, answer: z.string() }).trim();
runtime.interrupt("", { deadline: "2d", otherwise: "no", answer: z.enum(["yes", "no"]) }).trim();
runtime.interrupt("", { deadline: "2d", otherwise: [], answer: z.array(z.string()) }) satisfies string[];
// @ts-expect-error otherwise could be an answer too, so a timeout would pass for one
runtime.interrupt("", { deadline: "2d", otherwise: "late", answer: z.string() });
// @ts-expect-error otherwise could be an answer too
runtime.interrupt("", { deadline: "2d", otherwise: -1, answer: z.number().nullable() });

// Helpers may be generic.
export const askFor = <T>({ interrupt }: Runtime, options: InterruptOptions<T>): T => interrupt("", options);
export const askWith = <Options extends InterruptOptions>({ interrupt }: Runtime, options: Options) =>
  interrupt("", options);
export const askUntil = <T>({ interrupt }: Runtime, answer: Schema<unknown, T>, deadline: Time): T | "late" =>
  interrupt("", { answer, deadline, otherwise: "late" });
export const askOr = <T, U>({ interrupt }: Runtime, answer: Schema<unknown, T>, otherwise: U): T | U =>
  interrupt("", { answer, deadline: "1d", otherwise });
export const take = <Name extends "paid" | "code">(name: Name) => runtime.receive(name);
take("code").data.toFixed();
export const relay = <T>(schema: Schema<T>, use: (data: T) => void) =>
  new StateGraph({}, { inbox: { item: schema } })
    .addNode("take", (_, { receive }) => use(receive("item").data))
    .addEdge(START, "take")
    .compile({ name: "relay", checkpointer });

// Mistake: receiving a name that the inbox lacks
mailed.addNode("n", (_, { receive }) => ({ count: receive("paid").data.cents + receive("code", { key: "k" }).data }));
mailed.addConditionalEdges("plan", (_, { receive }) => (receive("paid", { deadline: 0 }) ? END : "plan"));
// @ts-expect-error The node receives 'piad', which is not in the inbox (did you mean 'paid'?)
mailed.addNode("n", (_, { receive }) => void receive("piad"));
// @ts-expect-error The node receives 'refunded', which is not in the inbox. Known:
runtime.receive(["paid", "refunded"]);
// @ts-expect-error The node receives any string, which may not be in the inbox
runtime.receive(text);

// Mistake: receiving with no inbox
// @ts-expect-error The node receives 'paid', but no inbox is declared
one.addNode("n", (_, { receive }) => void receive("paid"));

// Mistake: reading mail before testing its name
const mail = runtime.receive(["paid", "code"]);
if (mail.name === "paid") mail.data.cents;
// @ts-expect-error Property 'cents' does not exist
mail.data.cents;

// @ts-expect-error Property 'cents' does not exist
runtime.receive(count ? "paid" : ["code"]).data.cents;

// Mistake: a node for another inbox
const { node, router } = define(state, { inbox: { paid: inbox.paid } });
const collect = node((_, { receive }) => ({ count: receive("paid").data.cents }));
const hurry = router((_, { receive }) => (receive("paid", { deadline: 0 }) ? END : "plan"));
mailed
  .addNodes({ collect, plain: define(state).node((_, { sleep }) => sleep(1)) })
  .addConditionalEdges("plan", hurry)
  .addNode("loose", (_: State, { receive }: Runtime) => void receive("any").data)
  .addNode("asks", (_: State, _runtime: Runtime<unknown, never, { draft: string }, boolean>) => {}, asksApproval);
getRuntime().receive("any").data satisfies unknown;
// @ts-expect-error Node 'collect' expects mail named 'paid', but no inbox is declared
one.addNode("collect", collect);
// @ts-expect-error expects mail named 'paid', but no inbox is declared
one.addConditionalEdges("plan", hurry);
// @ts-expect-error Node 'collect' expects another type for the mail 'paid', at data.cents
new StateGraph(state, { inbox: { paid: z.object({ cents: z.string() }) } }).addNode("collect", collect);

// Mistake: a fragment for another inbox
const fragment = new StateGraph(state, { inbox: { paid: inbox.paid } }).addNode("collect", collect);
mailed.addFragment(fragment);
// @ts-expect-error ... The fragment expects mail named 'paid', but no inbox is declared
one.addFragment(fragment);

// Mistake: delivering a name that the inbox lacks
orders.deliver({ name: "paid", data: { cents: 500 } }, { ...thread, requestId: "r" });
orders.deliver({} as MailOf<typeof orders>, thread);
orders.deliver(anything, thread);
// @ts-expect-error The mail is named 'piad', which is not in the inbox (did you mean 'paid'?)
orders.deliver({ name: "piad", data: { cents: 500 } }, thread);
// @ts-expect-error The mail is named 'paid', but no inbox is declared
saved.deliver({ name: "paid", data: {} }, thread);

// Mistake: delivering the wrong data
orders.deliver({ name: "code", data: "7" }, thread);
// @ts-expect-error Type 'string' is not assignable to type 'number'
orders.deliver({ name: "paid", data: { cents: "500" } }, thread);
// @ts-expect-error ... Type 'number' is not assignable to type 'string'
orders.deliver({ name: "code", data: 7 }, thread);

// Mistake: an inbox with no checkpointer
orders.invoke(input, thread);
// @ts-expect-error The graph has an inbox, so it needs a checkpointer and a name
mailed.compile({ name: "orders" }).invoke(input);
// @ts-expect-error The graph has no checkpointer, so it has no threads
mailed.compile().deliver({ name: "declined", data: {} }, thread);
// @ts-expect-error The graph has no checkpointer, so it has no threads
mailed.compile().endWait(thread);
// @ts-expect-error The graph has an inbox, so it needs a checkpointer and a name
StateGraph.dynamic(state, { inbox }).compile().stream(input);

// Mistake: a sleep with no checkpointer
napping.compile({ name: "nap", checkpointer }).invoke(input, thread);
// @ts-expect-error The graph waits at 'nap', so it needs a checkpointer and a name
napping.compile().invoke(input);
const dozing = one.addSequence({ doze: async (s, { sleep }) => (s.count ? sleep(s.count) : { count: 1 }) });
// @ts-expect-error The graph waits at 'doze', so it needs a checkpointer and a name
dozing.addEdge("plan", "doze").compile().invoke(input);

// Mistake: a graph that waits and has no name
napping.compile({ checkpointer, name: text, hooks: [{ run: (_, next) => next() }] });
napping.compile({ checkpointer, name: anything });
// @ts-expect-error The graph waits at 'nap', so it needs a name beside its checkpointer
napping.compile({ checkpointer });
// @ts-expect-error The graph has an inbox, so it needs a name beside its checkpointer
mailed.compile({ checkpointer: count ? checkpointer : undefined, name: undefined });

// Mistake: a subgraph that waits and stores nothing
napping.compile({ checkpointer: "inherit" });
// @ts-expect-error The graph waits at 'nap', so its checkpointer cannot be 'none'
napping.compile({ checkpointer: "none" });

// Mistake: a subgraph that waits, in a graph that cannot
const child = mailed.compile({ checkpointer: "inherit" });
const parent = one.addNode("sub", child).addEdge("plan", "sub");
const grandparent = one.addNode("outer", parent.compile({ checkpointer: "thread" })).addEdge("plan", "outer");
grandparent.compile({ name: "all", checkpointer }).deliver({ name: "code", data: "7" }, thread);
// @ts-expect-error The graph waits at 'sub', so it needs a checkpointer and a name
parent.compile().invoke(input);
// @ts-expect-error The graph waits at 'outer', so it needs a name beside its checkpointer
grandparent.compile({ checkpointer });
// @ts-expect-error The graph waits at 'sub', so it needs a name
one.addNode("sub", napping.compile()).addEdge("plan", "sub").compile({ checkpointer });

// Mistake: a subgraph with another type for a name
const stricter = new StateGraph(state, { inbox: { code: z.literal([1, 2]) } })
  .addNode("sub", child)
  .addEdge(START, "sub")
  .compile({ name: "stricter", checkpointer });
stricter.deliver({ name: "code", data: 1 }, thread);
// @ts-expect-error Subgraph 'sub' expects another type for the mail 'code'
new StateGraph(state, { inbox: { code: z.string() } }).addNode("sub", child);
// @ts-expect-error Type 'string' is not assignable
stricter.deliver({ name: "code", data: "7" }, thread);

// Mistake: two subgraphs with different types for a name
const other = new StateGraph({ topic: lastValue<string>() }, { inbox: { code: typed<boolean>() } })
  .addNode("a", noop)
  .addEdge(START, "a")
  .compile();
parent.addNode("twin", child).addEdge("sub", "twin").compile();
// @ts-expect-error ... have different types for the mail 'code'
parent.addNode("other", other).addEdge("sub", "other").compile();

// Mistake: an entrypoint with an inbox and no checkpointer
const refund = entrypoint({ name: "refund", checkpointer, inbox }, (_: string, { receive }) => receive("code").data);
refund.deliver({ name: "code", data: "7" } satisfies MailOf<typeof refund>, thread);
// @ts-expect-error The entrypoint has an inbox, so it needs a checkpointer
entrypoint({ name: "refund", inbox }, noop).invoke(undefined);
// @ts-expect-error The mail is named 'cod', which is not in the inbox (did you mean 'code'?)
refund.deliver({ name: "cod", data: "7" }, thread);
// @ts-expect-error The node receives 'paid', but no inbox is declared
entrypoint({ name: "refund", checkpointer }, (_: string, { receive }) => receive("paid"));

// A graph that waits can have its type written out.
type Topic = { topic: string };
type Paid = Mail<"paid", { cents: number }>;
orders satisfies Graph<Topic, Topic>;
orders satisfies PersistentGraph<Topic, Topic>;
const named: PersistentGraph<Topic, Topic, undefined, Paid> = orders;
named.deliver({ name: "paid", data: { cents: 1 } } satisfies MailOf<typeof named>, thread);
orders.endWait(thread) satisfies Promise<Snapshot>;
// @ts-expect-error ... is not assignable
orders satisfies PersistentGraph<Topic, Topic, undefined, Mail<"paid", string>>;
// @ts-expect-error ... is not assignable
saved satisfies PersistentGraph<Topic, Topic, undefined, Paid>;

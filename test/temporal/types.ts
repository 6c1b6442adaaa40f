// Never run: types.test.ts compiles it.
import { Command, entrypoint, lastValue, list, MemoryCheckpointer, START, StateGraph, typed } from "stepgraph";
import type * as temporal from "stepgraph/temporal";
import { createWorker, remoteGraph } from "stepgraph/temporal";

export type CLIENT_OPTIONS = temporal.RemoteGraphOptions;
export type WORKER_OPTIONS = temporal.GraphWorkerOptions;
export type REMOTE_RUN_OPTIONS = temporal.RemoteRunOptions;
export type UPDATE_OPTIONS = temporal.RemoteUpdateOptions;

const checkpointer = new MemoryCheckpointer();
const graph = new StateGraph({ n: lastValue<number>(), log: list<string>() }, { context: typed<{ user: string }>() })
  .addNode("ask", (_, { interrupt }) => ({ log: [interrupt(1)] }), { ask: typed<number>(), answer: typed<string>() })
  .addEdge(START, "ask")
  .compile({ checkpointer });
const flow = entrypoint({ name: "flow", checkpointer, context: typed<number>() }, (text: string) => text.length);
const [options, thread] = [{ taskQueue: "q" }, { threadId: "t" }];

await createWorker({
  ...options,
  graphs: { graph, flow },
  context: { graph: (user) => ({ user }), flow: async () => 1 },
});
// @ts-expect-error the context has the wrong type
await createWorker({ ...options, graphs: { graph }, context: { graph: () => ({ user: 1 }) } });
// @ts-expect-error the same for an entrypoint
await createWorker({ ...options, graphs: { flow }, context: { flow: () => "" } });

const remote = await remoteGraph<typeof graph, string>("graph", options);
const run = await remote.invoke({ n: 1 }, { ...thread, contextSeed: "ada" });
run.values.n satisfies number;
if (run.status === "paused") run.interrupts[0]?.value satisfies number | undefined;
(await (await remote.start(new Command({ resume: "yes" }), thread)).result()).values.log satisfies readonly string[];
for await (const chunk of remote.stream(null, thread)) if (chunk.type === "updates") chunk.node satisfies "ask";
(await remote.updateState(thread, { log: [] }, { asNode: "ask" })).next satisfies readonly "ask"[];
(await remote.getState({ ...thread, path: ["inner"] }))?.values.anything;
await remote.updateSubgraphState({ ...thread, path: ["inner"] }, { anything: 1 }, { finishedSends: "keep" });
// @ts-expect-error the result is not `any`
run.values.n satisfies string;
// @ts-expect-error an unknown key
await remote.invoke({ n: 1, m: 2 }, thread);
// @ts-expect-error a wrong answer
await remote.start(new Command({ resume: 1 }), thread);
// @ts-expect-error no thread
await remote.invoke({ n: 1 }, {});
// @ts-expect-error a context cannot be sent
await remote.invoke({ n: 1 }, { ...thread, context: { user: "ada" } });
// @ts-expect-error a wrong seed
await remote.invoke({ n: 1 }, { ...thread, contextSeed: 1 });
// @ts-expect-error an unknown node
await remote.updateState(thread, {}, { asNode: "aks" });

const remoteFlow = await remoteGraph<typeof flow>("flow", options);
(await remoteFlow.invoke("text", thread)).values satisfies number | undefined;
// @ts-expect-error a wrong input
await remoteFlow.invoke(1, thread);

const inbox = { paid: typed<{ cents: number }>() };
const orders = new StateGraph({ n: lastValue<number>() }, { inbox })
  .addNode("collect", (_, { receive }) => ({ n: receive(["paid"]).data.cents }))
  .addEdge(START, "collect")
  .compile({ name: "orders", checkpointer });
const remoteOrders = await remoteGraph<typeof orders>("orders", options);
await remoteOrders.deliver({ name: "paid", data: { cents: 1 } }, thread);
await remoteOrders.start({ n: 1 }, { ...thread, at: "3d" });
(await remoteOrders.endWait(thread)).mail?.[0]?.data.cents satisfies number | undefined;
// @ts-expect-error an unknown name
await remoteOrders.deliver({ name: "payd", data: { cents: 1 } }, thread);
// @ts-expect-error wrong data
await remoteOrders.deliver({ name: "paid", data: { cents: "1" } }, thread);
// @ts-expect-error no time
await remoteOrders.start({ n: 1 }, { ...thread, at: "soon" });
// @ts-expect-error only `start` takes a time
await remoteOrders.invoke({ n: 1 }, { ...thread, at: "3d" });

const mailed = entrypoint({ name: "mailed", checkpointer, inbox }, (text: string) => text);
const remoteMailed = await remoteGraph<typeof mailed>("mailed", options);
await remoteMailed.deliver({ name: "paid", data: { cents: 1 } }, thread);
// @ts-expect-error wrong data
await remoteMailed.deliver({ name: "paid", data: 1 }, thread);

const cron = "0 3 * * *";
await createWorker({ ...options, graphs: { orders }, schedules: { job: { graph: "orders", cron, input: { n: 1 } } } });
// @ts-expect-error a wrong input
await createWorker({ ...options, graphs: { orders }, schedules: { job: { graph: "orders", cron, input: { n: "" } } } });
// @ts-expect-error an unknown graph
await createWorker({ ...options, graphs: { orders }, schedules: { job: { graph: "ordres", cron, input: { n: 1 } } } });

import { setTimeout as delay } from "node:timers/promises";
import { Checkpointer, lastValue, START, StateGraph, typed } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import { median, timed } from "../report.js";
import type { Backend } from "../storage/backends.js";

const MB = 2 ** 20;

function measureHeap(): number {
  gc!();
  return process.memoryUsage().heapUsed;
}

/** Does so many things, a hundred at a time. */
export async function repeat(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: 100 }, lane));
}

/** A graph that waits until a time, or else for mail that says when it was sent, and then reports how late it is. */
function createWaiter(checkpointer: Checkpointer, onWake: (lateMs: number) => void = () => {}) {
  return new StateGraph({ until: lastValue<number>().optional() }, { inbox: { go: typed<number>() } })
    .addNode("wait", ({ until }, { sleep, receive }) => {
      if (until) sleep(new Date(until));
      onWake(Date.now() - (until ?? receive("go").data));
    })
    .addEdge(START, "wait")
    .compile({ name: "waiter", checkpointer });
}

/** A graph of three steps that only count. */
export function createCounter(checkpointer: Checkpointer, name: string | undefined) {
  const add = ({ n }: { n: number }) => ({ n: n + 1 });
  return new StateGraph({ n: lastValue<number>() })
    .addSequence({ a: add, b: add, c: add })
    .addEdge(START, "a")
    .compile({ name, checkpointer });
}

async function putToSleep(backend: Backend, database: string, count: number, until: number): Promise<void> {
  const checkpointer = backend.checkpointer(database);
  const graph = createWaiter(checkpointer);
  await repeat(count, (index) => graph.invoke({ until }, { threadId: `t${index}` }));
  await checkpointer.close();
  await backend.settle?.();
}

export async function measureIdle(backend: Backend, threads: number) {
  await putToSleep(backend, `idle${threads}`, threads, Date.now() + 86_400_000);
  const { log } = backend.checkpointer(`idle${threads}`)["~threads"];
  const times: number[] = [];
  const count = <Target extends object>(target: Target) =>
    Object.entries(target).map(([name, member]) => {
      const call = async (...args: unknown[]) => {
        const start = performance.now();
        return Promise.resolve(member(...args)).finally(() => times.push(performance.now() - start));
      };
      return [name, call];
    });
  const counted = { ...Object.fromEntries(count(log)), queue: Object.fromEntries(count(log.queue!)) };
  await log.head("connect");
  const before = measureHeap();
  const runner = createRunner({ graphs: { waiter: createWaiter(new Checkpointer(counted)) } });
  void runner.run();
  await delay(500);
  times.length = 0;
  await delay(10_000);
  const row = { threads, "queries a second": times.length / 10, "a query, ms": median(times) };
  const heap = (measureHeap() - before) / MB;
  await runner.shutdown();
  await log.close();
  return { ...row, "heap, MB": Math.max(heap, 0) };
}

export async function measureLatency(backend: Backend) {
  let late: number[] = [];
  const [own, other] = [backend.checkpointer("latency"), backend.checkpointer("latency")];
  const deploy = (checkpointer: Checkpointer) => {
    const waiter = createWaiter(checkpointer, (ms) => late.push(ms));
    return { waiter, runner: createRunner({ graphs: { waiter } }) };
  };
  const [here, there] = [deploy(own), deploy(other)];
  void here.runner.run();

  const measure = async (
    cause: string,
    samples: number,
    gapMs: number,
    send: (threadId: string) => Promise<unknown>,
  ) => {
    const threadIds = Array.from({ length: samples }, (_, index) => `${cause} ${index}`);
    if (cause.startsWith("mail")) for (const threadId of threadIds) await there.waiter.invoke({}, { threadId });
    late = [];
    for (const threadId of threadIds) await delay(gapMs * (0.5 + Math.random())).then(() => send(threadId));
    while (late.length < samples) await delay(50);
    late.sort((a, b) => a - b);
    return { cause, samples, median: median(late), "99th percentile": late[Math.ceil(samples * 0.99) - 1]! };
  };
  const start = (from: typeof here) => (threadId: string) =>
    from.runner.start("waiter", { until: Date.now() }, { threadId });
  const deliver = (from: typeof here) => (threadId: string) =>
    from.waiter.deliver({ name: "go", data: Date.now() }, { threadId });
  const rows = [
    await measure("a sleep ends", 200, 15, (threadId) =>
      there.waiter.invoke({ until: Date.now() + 1_500 }, { threadId }),
    ),
    await measure("a start, here", 200, 10, start(here)),
    await measure("mail, here", 200, 10, deliver(here)),
    await measure("a start, elsewhere", 200, 30, start(there)),
    await measure("mail, elsewhere", 200, 30, deliver(there)),
    await measure("a start elsewhere, to an idle runner", 12, 3_000, start(there)),
  ];
  await here.runner.shutdown();
  await Promise.all([own.close(), other.close()]);
  return rows;
}

export async function measureBurst(backend: Backend, threads: number) {
  const until = Date.now() + 1_000 + threads * 1.5;
  await putToSleep(backend, `burst${threads}`, threads, until);
  await delay(Math.max(until - Date.now(), 0));
  const checkpointer = backend.checkpointer(`burst${threads}`);
  let [woken, peak] = [0, 0];
  const before = measureHeap();
  const waiter = createWaiter(checkpointer, () => {
    if (++woken % (threads / 10) === 0) peak = Math.max(peak, measureHeap() - before);
  });
  const runner = createRunner({ graphs: { waiter } });
  const ms = await timed(() => runner.tick());
  await checkpointer.close();
  if (woken !== threads) throw new Error(`${woken} of ${threads} threads were asleep when their time came.`);
  return { threads, seconds: ms / 1_000, "peak heap, MB": peak / MB };
}

/** A graph with a name marks its thread as due while it runs, so that a runner could recover it. */
export async function measureName(backend: Backend) {
  const checkpointer = backend.checkpointer("names");
  const sides = [undefined, "counter"].map((name) => ({
    graph: createCounter(checkpointer, name),
    times: [] as number[],
  }));
  for (let round = 0, id = 0; round < 40; round++)
    for (const { graph, times } of sides)
      times.push(await timed(() => repeat(100, () => graph.invoke({ n: 0 }, { threadId: `t${id++}` }))));
  await checkpointer.close();
  const [without, named] = sides.map(({ times }) => median(times));
  return { "without a name": without!, "with a name": named! };
}

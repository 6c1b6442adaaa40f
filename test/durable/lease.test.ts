import fc from "fast-check";
import { type Append, Checkpointer, type Lease, MemoryCheckpointer, type ThreadLog } from "stepgraph";
import { afterEach, expect, test, vi } from "vitest";
import { aborted, chain, failure, logs, noop, single, sleep, thread } from "../helpers.js";

afterEach(() => void vi.useRealTimers());

const createLog = () => new MemoryCheckpointer()["~threads"].log;
const createReset = () => Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
const never = () => new Promise<never>(noop);
const readLog = async (log: ThreadLog) =>
  (
    await single(noop)
      .compile({ checkpointer: new Checkpointer(log) })
      .getState(thread)
  ).values.log;

/** Runs the fake clock until a promise has settled. */
async function fastForward<T>(promise: Promise<T>): Promise<T> {
  let isSettled = false;
  promise.finally(() => (isSettled = true)).catch(noop);
  while (!isSettled) await vi.advanceTimersByTimeAsync(100);
  return promise;
}

/** A log whose calls meet the given faults in turn. A crash forgets all since the last commit that was synced. */
function createFaultyLog(faults: string[]) {
  let log = createLog();
  let [writes, synced] = [[] as ((log: ThreadLog) => unknown)[], 0];
  const late: (() => unknown)[] = [];
  const disturb = (method: "acquire" | "renew" | "append" | "head" | "read" | "release") => {
    const apply = (args: any[]) => {
      const call = (target: ThreadLog) => Reflect.apply(target[method], target, args);
      const result = call(log);
      writes.push(call);
      if (method === "append" && args[1].sync && result) synced = writes.length;
      return result;
    };
    return async (...args: any[]) => {
      const fault = faults.shift();
      if (fault === "late ones arrive") for (const deliver of late.splice(0)) deliver();
      if (fault === "crash") {
        [log, writes] = [createLog(), writes.slice(0, synced)];
        for (const write of writes) write(log);
      }
      if (fault === "late" && method === "append") late.push(() => apply(args));
      if (fault === "request lost" || fault === "late" || fault === "crash") throw createReset();
      if (fault === "twice" && method === "append") apply(args);
      const result = apply(args);
      if (fault === "reply lost") throw createReset();
      return result;
    };
  };
  const methods = ["acquire", "renew", "append", "head", "read", "release"] as const;
  return { ...log, ...Object.fromEntries(methods.map((method) => [method, disturb(method)])) } as ThreadLog;
}

test("requests and replies that are lost, late or repeated, and crashes, change nothing", async () => {
  vi.useFakeTimers();
  const fault = fc.constantFrom("", "", "", "request lost", "reply lost", "late", "late ones arrive", "twice", "crash");
  await fc.assert(
    fc.asyncProperty(
      fc.array(fault, { maxLength: 25, size: "max" }),
      fc.constantFrom("sync", "async", "exit"),
      async (faults, durability) => {
        const [log, node] = [createFaultyLog([...faults]), vi.fn(logs)];
        const graph = chain({ a: node, b: node, c: node }).compile({ checkpointer: new Checkpointer(log) });
        for (const turn of "12") await fastForward(graph.invoke({ log: [turn] }, { ...thread, durability }));
        expect(node).toHaveBeenCalledTimes(6);
        expect(await fastForward(readLog(log))).toEqual([..."1abc2abc"]);
      },
    ),
    { seed: 25, numRuns: 500 },
  );
});

test.each([createReset(), new Error("of no known kind")])(
  "a last commit that failed with %s is found, although another run has gone on since",
  async (error) => {
    const log = createLog();
    const append = async (lease: Lease, commit: Append) => {
      const accepted = await log.append(lease, commit);
      if (!commit.release) return accepted;
      await single(logs)
        .compile({ checkpointer: new Checkpointer(log) })
        .invoke({ log: ["rival"] }, thread);
      throw error;
    };
    await single(logs)
      .compile({ checkpointer: new Checkpointer({ ...log, append }) })
      .invoke({}, thread);
    expect(await readLog(log)).toEqual(["a", "rival", "a"]);
  },
);

test("a back end says which of its errors are worth another try", async () => {
  const log = createLog();
  const head = vi.fn(log.head).mockRejectedValueOnce("again").mockRejectedValueOnce(createReset());
  const checkpointer = new Checkpointer({ ...log, head, isTransient: (error) => error === "again" });
  await failure(single(noop).compile({ checkpointer }).getState(thread), "STORAGE_FAILED", "ECONNRESET");
  expect(head).toHaveBeenCalledTimes(2);
});

test.each([
  ["fail", () => Promise.reject(createReset())],
  ["get no answer", never],
])("a run whose renewals %s is aborted while its lease still holds", async (_, renew) => {
  vi.useFakeTimers();
  const [log, start] = [createLog(), Date.now()];
  let abortedAfter = 0;
  const node = async (_: unknown, { signal }: any) => {
    await aborted(signal);
    abortedAfter = Date.now() - start;
  };
  const graph = single(node).compile({ checkpointer: new Checkpointer({ ...log, renew }) });
  await failure(fastForward(graph.invoke({}, thread)), "STORAGE_FAILED", "renew");
  expect(abortedAfter).toBeGreaterThan(8_000);
  expect(abortedAfter).toBeLessThan(10_000);
});

test("a lease that ran out while the process was blocked is not lost", async () => {
  const log = createLog();
  const renew = vi.fn(async (lease: Lease) => log.renew(lease)).mockRejectedValueOnce(createReset());
  const node = async () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);
    await sleep(500);
  };
  const graph = single(node).compile({ checkpointer: new Checkpointer({ ...log, renew }), leaseMs: 300 });
  expect((await graph.invoke({}, thread)).status).toBe("done");
  expect(renew.mock.calls.length).toBeGreaterThan(1);
});

test("a lease that a crash lost before the first commit is claimed again by the next renewal", async () => {
  vi.useFakeTimers();
  const log = createLog();
  const acquire = vi.fn(log.acquire);
  const node = async () => {
    await log.release(acquire.mock.calls[0]![0]);
    await sleep(5_000);
    await failure(
      single(noop)
        .compile({ checkpointer: new Checkpointer(log) })
        .invoke({}, thread),
      "THREAD_BUSY",
    );
  };
  const graph = single(node).compile({ checkpointer: new Checkpointer({ ...log, acquire }) });
  expect((await fastForward(graph.invoke({}, { ...thread, durability: "exit" }))).status).toBe("done");
});

test.each([
  ["fail", () => Promise.reject(createReset())],
  ["get no answer", never],
])("a run whose writes %s ends, and lets another have its thread", async (_, append) => {
  vi.useFakeTimers();
  const log = createLog();
  const graph = single(logs).compile({ checkpointer: new Checkpointer({ ...log, append, release: never }) });
  const failing = failure(graph.invoke({}, thread), "STORAGE_FAILED", "write to thread 't'");
  const rival = single(logs).compile({ checkpointer: new Checkpointer(log) });
  await fastForward(Promise.all([failing, sleep(10).then(() => rival.invoke({}, { ...thread, whenBusy: "wait" }))]));
  expect(await readLog(log)).toEqual(["a"]);
});

test("a long run syncs now and then, so that it need not keep all that it wrote", async () => {
  const log = createLog();
  const append = vi.fn(log.append);
  const large = (_: unknown, { node }: any) => ({ log: [node.repeat(600_000)] });
  const graph = chain({ a: large, b: large, c: logs, d: logs, e: logs });
  await graph.compile({ checkpointer: new Checkpointer({ ...log, append }) }).invoke({}, thread);
  expect(append.mock.calls.map(([, { sync }]) => sync)).toEqual([true, false, false, true, false, true]);
});

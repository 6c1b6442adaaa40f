import { Command, interrupt, isTransient, MemoryCache, TimeoutError } from "stepgraph";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { chain, collect, failure, logs, noop, saved, single, sleep, thread } from "../helpers.js";

const realImmediate = setImmediate;
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Lets the fake clock run until the work has settled. */
async function timed<T>(work: Promise<T>): Promise<T> {
  let settled = false;
  work.then(noop, noop).then(() => (settled = true));
  while (!settled) {
    // A run yields to the real event loop now and then. The clock must not jump while it does.
    do await new Promise((resolve) => realImmediate(resolve));
    while (process.getActiveResourcesInfo().includes("Immediate"));
    await vi.advanceTimersToNextTimerAsync();
  }
  return work;
}

describe("retry", () => {
  async function waits(retry: object, error: unknown = new Error("boom")) {
    const times: number[] = [];
    const graph = single(() => Promise.reject(times.push(Date.now()) && error), { retry }).compile();
    expect((await timed(failure(graph.invoke({}), "NODE_FAILED"))).cause).toBe(error);
    return times.slice(1).map((time, index) => time - times[index]!);
  }

  test("makes three attempts from 500 ms, doubling to 128 s, with jitter in proportion", async () => {
    expect(await waits({ jitter: false })).toEqual([500, 1000]);
    expect((await waits({ jitter: false, maxAttempts: 12 })).slice(-4)).toEqual([64_000, 128_000, 128_000, 128_000]);
    const jittered = await waits({ initialMs: 100, factor: 1, maxAttempts: 30 });
    expect([Math.min(...jittered) >= 75, Math.max(...jittered) <= 125, new Set(jittered).size > 3]).toEqual([
      true,
      true,
      true,
    ]);
  });

  test("honours Retry-After, in seconds or as a date", async () => {
    expect(await waits({}, { status: 429, headers: new Headers({ "Retry-After": "7" }) })).toEqual([7000, 7000]);
    vi.setSystemTime(0);
    expect(
      (await waits({}, { statusCode: 503, responseHeaders: { "retry-after": new Date(9000).toUTCString() } }))[0],
    ).toBe(9000);
  });

  test("by default skips programming errors, and a 4xx other than 408 and 429", async () => {
    const skipped = [
      new TypeError("x is not a function"),
      new ReferenceError(),
      { status: 400 },
      { response: { status: 404 } },
    ];
    const retried = [
      new Error(),
      new TypeError("fetch failed"),
      { status: 408 },
      { statusCode: 429 },
      { status: 500 },
      "text",
      undefined,
    ];
    expect([skipped.filter(isTransient), retried.filter(isTransient)]).toEqual([[], retried]);
    expect(await waits({}, skipped[0])).toEqual([]);
    expect(await waits({ retryOn: (error: unknown) => error === skipped[0], maxAttempts: 2 }, skipped[0])).toHaveLength(
      1,
    );
  });

  test("keeps the taskId, counts attempts, and stops on abort", async () => {
    const [seen, controller] = [[] as [number, string][], new AbortController()];
    const a = (_: any, { attempt, taskId }: any) => {
      if (seen.push([attempt, taskId]) === 2) setTimeout(() => controller.abort(), 1);
      throw new Error("boom");
    };
    await timed(
      failure(
        single(a, { retry: { maxAttempts: 9 } })
          .compile()
          .invoke({}, { signal: controller.signal }),
        "ABORTED",
      ),
    );
    expect(seen).toEqual([
      [1, seen[0]![1]],
      [2, seen[0]![1]],
    ]);
  });
});

describe("timeout", () => {
  test("aborts the signal, and the attempt writes and emits nothing, however late it ends", async () => {
    let reason: unknown;
    const a = async (_: any, { attempt, signal, emit }: any) => {
      await sleep(attempt === 1 ? 150 : 90);
      reason ??= signal.reason;
      emit(attempt);
      return { log: [attempt] };
    };
    const graph = single(a, { timeout: 100, retry: { initialMs: 0 } }).compile();
    const chunks = await timed(collect<any>(graph.stream({}, { streamMode: ["updates", "custom"] })));
    expect(chunks.map(({ data }) => data)).toEqual([2, { log: [2] }]);
    expect(reason).toBeInstanceOf(TimeoutError);
  });

  test("for idleness is put off by each sign of life, also a subgraph's steps", async () => {
    const beats =
      (count: number) =>
      async (_: any, { heartbeat }: any) => {
        for (let beat = 0; beat < count; beat++) await sleep(80).then(heartbeat);
      };
    const timeout = { idleMs: 100, runMs: 1000 };
    await timed(single(beats(5), { timeout }).compile().invoke({}));
    await timed(
      single(chain({ x: () => sleep(80), y: () => sleep(80) }).compile(), { timeout })
        .compile()
        .invoke({}),
    );
    await timed(failure(single(beats(20), { timeout }).compile().invoke({}), "NODE_TIMEOUT", "'a'", "ran for 1000 ms"));
    await timed(
      failure(
        single(() => sleep(101), { timeout })
          .compile()
          .invoke({}),
        "NODE_TIMEOUT",
        "idle for 100 ms",
      ),
    );
  });
});

describe("onError", () => {
  const cause = new Error("boom");
  const fails = () => Promise.reject(cause);

  test("gets the original once the retries are spent, and only its goto is followed", async () => {
    const onError = vi.fn(
      (_error: unknown, s: any) => new Command({ update: { log: [`rescued ${s.value}`] }, goto: "cleanup" }),
    );
    const graph = single(single(fails).compile(), { retry: {}, onError })
      .addNodes({ b: logs, cleanup: logs })
      .addEdge("a", "b")
      .addConditionalEdges("a", () => "b")
      .compile();
    expect((await timed<any>(graph.invoke({ value: 1 }))).values.log).toEqual(["rescued 1", "cleanup"]);
    expect(onError.mock.calls.map(([error]) => error)).toEqual([cause]);
  });

  test("comes from the defaults, unless the node has its own", async () => {
    const defaults = { onError: () => ({ value: "default" }) };
    const valueWith = async (options: object) =>
      (await single(fails, options).setNodeDefaults(defaults).compile().invoke({})).values.value;
    expect([await valueWith({}), await valueWith({ onError: () => ({ value: "own" }) })]).toEqual(["default", "own"]);
  });

  test("may ask, and does not hide a mistake in the node's result", async () => {
    const graph = single(fails, { onError: () => ({ value: interrupt("what now?") }) }).compile(saved());
    await graph.invoke({}, thread);
    expect((await graph.invoke(new Command({ resume: "skip" }), thread)).values.value).toBe("skip");
    await failure(
      single(() => ({ nope: 1 }), { onError: noop })
        .compile()
        .invoke({}),
      "INVALID_UPDATE",
    );
  });
});

describe("cache", () => {
  test("reuses a result for its lifetime, and still asks the routers", async () => {
    const [a, router] = [vi.fn(logs), vi.fn(() => "b")];
    const graph = single(a, { cache: { ttlMs: 1000 } })
      .addNode("b", logs)
      .addConditionalEdges("a", router)
      .compile();
    for (const wait of [0, 999, 2]) {
      vi.advanceTimersByTime(wait);
      expect((await graph.invoke({})).values.log).toEqual(["a", "b"]);
    }
    expect([a.mock.calls.length, router.mock.calls.length]).toEqual([2, 3]);
  });

  test("never confuses two graphs, two contexts, two Maps or two instances", async () => {
    class Secret {
      #id: number;
      constructor(id: number) {
        this.#id = id;
      }
      id = () => this.#id;
    }
    const [a, cache] = [vi.fn(noop), new MemoryCache()];
    const [one, two] = [1, 2].map(() => single(a, { cache: {} }).compile({ cache }));
    const runs = () => [
      one.invoke({}),
      two.invoke({}),
      ...["x", "y"].map((user) => one.invoke({}, { context: { user } })),
      ...[new Map([[1, 1]]), new Map([[1, 2]]), "1", 1, 1n, null].map((value) => one.invoke({ value })),
    ];
    await Promise.all(runs());
    await Promise.all(runs());
    for (const id of [1, 2]) await one.invoke({}, { context: new Secret(id) });
    expect(a).toHaveBeenCalledTimes(12);
  });

  test("is bounded, and takes a key", async () => {
    const a = vi.fn(noop);
    const graph = single(a, { cache: { key: (s: any) => s.value[0] } }).compile({
      cache: new MemoryCache({ maxEntries: 2 }),
    });
    for (const value of ["a1", "a2", "b", "c", "a3"]) await graph.invoke({ value });
    expect(a).toHaveBeenCalledTimes(4);
  });

  test("never hands one thread's approval to another", async () => {
    const graph = single(() => ({ value: interrupt("?") }), { cache: {} }).compile(saved());
    await graph.invoke({}, thread);
    await graph.invoke(new Command({ resume: true }), thread);
    expect((await graph.invoke({}, { threadId: "other" })).status).toBe("paused");
  });
});

test("hooks wrap runs, tasks and attempts, also in subgraphs", async () => {
  const seen: string[] = [];
  const hook = (kind: string) => (info: any, next: any) =>
    seen.push(`${kind} ${[...info.path, info.name ?? ""].join("/")}`) && next();
  const hooks = [{ run: hook("run"), task: hook("task"), attempt: hook("attempt") }];
  const graph = chain({ sub: single(logs).compile() }).compile({ hooks });
  expect((await graph.invoke({})).values.log).toEqual(["a"]);
  expect(seen).toEqual(["run ", "task sub", "attempt sub", "run sub/", "task sub/a", "attempt sub/a"]);
});

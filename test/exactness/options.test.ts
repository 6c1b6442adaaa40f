import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import * as ours from "stepgraph";
import {
  Command,
  END,
  entrypoint,
  GraphError,
  interrupt,
  lastValue,
  list,
  MemoryCache,
  MemoryCheckpointer,
  MemoryStore,
  reducer,
  Send,
  START,
  StateGraph,
  task,
  typed,
} from "stepgraph";
import { SqliteCheckpointer, SqliteStore } from "stepgraph/sqlite";
import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { scratchFiles } from "../durable/support.js";
import { basic, chain, collect, failure, logs, loose, noop, parallel, saved, single, thread } from "../helpers.js";

const createPath = scratchFiles();
const stored = (node: any = logs) => single(node).compile(saved());
const yes = new Command({ resume: "yes" });

describe("an unknown option is an error", () => {
  const typo: any = { typo: 1 };
  const child = single(logs).compile();
  const inNode = (work: (runtime: any) => unknown) =>
    stored((_: unknown, runtime: any) => work(runtime)).invoke({}, thread);

  test.each(
    Object.entries<() => unknown>({
      StateGraph: () => new StateGraph(basic, typo),
      addNode: () => single(logs, typo),
      "a node's retry": () => single(logs, { retry: typo }),
      "a node's timeout": () => single(logs, { timeout: typo }),
      "a node's cache": () => single(logs, { cache: typo }),
      addEdge: () => single(logs).addEdge(["a"], END, typo),
      setNodeDefaults: () => single(logs).setNodeDefaults(typo),
      compile: () => single(logs).compile(typo),
      "a migration": () => single(logs).compile({ migrate: [{ version: 1, ...typo }] }),
      "a graph's hook": () => single(logs).compile({ hooks: [typo] }),
      "a run's hook": () => child.invoke({}, { hooks: [typo] }),
      invoke: () => child.invoke({}, typo),
      stream: () => collect(child.stream({}, typo)),
      getState: () => stored().getState({ ...thread, ...typo }),
      getStateHistory: () => collect(stored().getStateHistory({ ...thread, ...typo })),
      updateState: () => stored().updateState(thread, {}, typo),
      "updateState's address": () => stored().updateState({ ...thread, ...typo }, {}),
      Command: () => new Command(typo),
      Send: () => new Send("a", {}, typo),
      interrupt: () => inNode(() => interrupt("?", typo)),
      "runtime.invoke": () => inNode(({ invoke }) => invoke(child, {}, typo)),
      "runtime.stream": () => inNode(({ stream }) => collect(stream(child, {}, typo))),
      task: () => task("a", noop, typo),
      "a task's cache": () => task("a", noop, { cache: typo }),
      entrypoint: () => entrypoint({ name: "a", ...typo }, noop),
      "entrypoint.final": () => entrypoint.final({ value: 1, save: 2, ...typo }),
      MemoryCache: () => new MemoryCache(typo),
      MemoryCheckpointer: () => new MemoryCheckpointer(typo),
      SqliteCheckpointer: () => new SqliteCheckpointer(":memory:", typo),
      listThreads: () => collect(new MemoryCheckpointer().listThreads(typo)),
      createThread: () => new MemoryCheckpointer().createThread("t", typo),
      updateThread: () => new MemoryCheckpointer().updateThread("t", { metadata: {}, ...typo }),
      prune: () => new MemoryCheckpointer().prune({ keepLast: 1, ...typo }),
      MemoryStore: () => new MemoryStore(typo),
      SqliteStore: () => new SqliteStore(":memory:", typo),
      put: () => new MemoryStore().put([], "a", 1, typo),
      search: () => new MemoryStore().search([], typo),
      listNamespaces: () => new MemoryStore().listNamespaces(typo),
    }),
  )("of %s", (_, work) => failure(work, "INVALID_OPTION", "'typo'"));

  test.each([
    ["thread_id", "Did you mean 'threadId'"],
    ["configurable", "threadId"],
    ["streamMode", "'streamMode'"],
    ["interruptBefore", "'interruptBefore'"],
  ])("and %s is none of invoke", (name, text) => failure(child.invoke({}, { [name]: {} }), "INVALID_OPTION", text));

  test.each([
    ["checkpointId", "0000000001-a"],
    ["requestId", "r"],
    ["metadata", { user: "ann" }],
  ])("and so is %s for a graph within a node, where it would do nothing", (name, value) =>
    failure(
      inNode(({ invoke }) => invoke(child, {}, { [name]: value })),
      "INVALID_OPTION",
      name,
    ),
  );

  test.each([
    ["a thread's id in place of the options", () => child.invoke({}, "t")],
    ["a number as a retry", () => single(logs, { retry: 3 })],
    ["a text as a flag", () => child.invoke({}, { failFast: "false" })],
    ["a text as discardPause", () => stored().invoke({}, { ...thread, discardPause: "no" })],
  ])("and so is %s", (_, work) => failure(work, "INVALID_OPTION"));
});

describe("a hook that returns nothing keeps the result", () => {
  const double = task("double", (n: number) => 2 * n);
  const child = single(logs).compile();
  const work = async () => ({ value: await double(2), log: [...(await child.invoke({})).values.log, interrupt("?")] });

  describe.each(["run", "task", "attempt"])("of a %s", (kind) => {
    test.each([
      ["awaits", async (_: unknown, next: any) => void (await next())],
      ["does not await", (_: unknown, next: any) => void next()],
    ])("if it %s next()", async (_, hook) => {
      const graph = parallel({ work, child }).compile({ ...saved(), hooks: [{ [kind]: hook }] });
      expect((await graph.invoke({}, thread)).status).toBe("paused");
      expect((await graph.invoke(yes, thread)).values).toEqual({ value: 4, log: ["a", "a", "yes"] });
    });

    test("and its error, if it only logs that", () => {
      const hooks = [{ [kind]: (_: unknown, next: any) => next().catch(noop) }];
      return failure(
        single(() => Promise.reject(new Error("down")))
          .compile({ hooks })
          .invoke({}),
        "NODE_FAILED",
        "down",
      );
    });
  });
});

describe("a run is not done while a required output is empty", () => {
  const build = (answer: unknown) =>
    loose(basic, { output: { answer } })
      .addNode("write", () => ({ answer: "42" }))
      .addConditionalEdges(START, (s: any) => (s.value ? "write" : END));

  test.each([
    ["a schema", z.string()],
    ["a last value", lastValue()],
    ["an asynchronous schema", z.string().refine(async () => true)],
    [
      "a schema that answers late",
      {
        "~standard": {
          version: 1,
          vendor: "test",
          validate: async (value: unknown) => (value ? { value } : { issues: [] }),
        },
      },
    ],
  ])("of %s", async (_, answer) => {
    await failure(build(answer).compile().invoke({}), "EMPTY_CHANNEL", "'answer'");
    await failure(single(build(answer).compile()).compile().invoke({}), "EMPTY_CHANNEL", "'answer'");
    expect((await build(answer).compile().invoke({ value: 1 })).values).toEqual({ answer: "42" });
  });

  test("but it is if that is optional, or has a default", async () => {
    expect((await build(z.string().optional()).compile().invoke({})).values).toEqual({});
    expect((await build(z.string().default("none")).compile().invoke({})).values).toEqual({ answer: "none" });
  });

  test("also after a pause or an edit, and an edit mends it", async () => {
    const graph = loose(basic, { output: { answer: z.string() } })
      .addNode("ask", () => void interrupt("?"))
      .addEdge(START, "ask")
      .compile(saved());
    await graph.invoke({}, thread);
    expect((await graph.updateState(thread, {}, { asNode: "ask" })).status).not.toBe("done");
    await failure(graph.invoke(null, thread), "EMPTY_CHANNEL");
    await graph.updateState(thread, { answer: "42" });
    expect(await graph.invoke(null, thread)).toMatchObject({ status: "done", values: { answer: "42" } });
  });
});

describe("a subgraph's last value", () => {
  const child = (notes: unknown, schemas?: object) =>
    loose({ notes }, schemas)
      .addNode("a", () => ({ notes: ["new"] }))
      .addEdge(START, "a")
      .compile();

  test.each([
    ["list", list()],
    [
      "reducer",
      reducer(
        (a: string[], b: string[]) => [...a, ...b],
        () => [],
      ),
    ],
  ])("is refused over its parent's %s", (_, notes) =>
    failure(() => single(child(z.array(z.string())), {}, { notes }).compile(), "INVALID_GRAPH", "'notes'"),
  );

  test("is taken if it is no output", async () => {
    const graph = single(child(lastValue(), { output: {} }), {}, { notes: list() }).compile();
    expect((await graph.invoke({ notes: ["old"] })).values.notes).toEqual(["old"]);
  });
});

describe("from a second copy of the library", () => {
  let theirs: typeof ours;
  beforeAll(async () => {
    const entryPoints = [join(import.meta.dirname, "../../src/index.ts")];
    const [bundle] = buildSync({
      entryPoints,
      bundle: true,
      format: "esm",
      platform: "node",
      write: false,
      minify: true,
    }).outputFiles;
    const file = createPath("mjs");
    writeFileSync(file, bundle!.text);
    theirs = await import(pathToFileURL(file).href);
    expect(theirs.Command).not.toBe(Command);
  });

  test("a Command, a Send and an Overwrite are recognised", async () => {
    const go = () =>
      new theirs.Command({ goto: new theirs.Send("b", { value: 1 }), update: { log: new theirs.Overwrite(["new"]) } });
    const graph = single(go, { ends: ["b"] })
      .addNode("b", ({ value }: any) => ({ log: [value, interrupt("?")] }))
      .compile(saved());
    await graph.invoke({ log: ["old"] }, thread);
    expect((await graph.invoke(new theirs.Command({ resume: 2 }), thread)).values.log).toEqual(["new", 1, 2]);
  });

  test("every channel is recognised", async () => {
    const state = {
      required: theirs.lastValue(z.string().trim()),
      filled: theirs.lastValue().default(new Set([1])),
      sum: theirs.reducer(
        (a: number, b: number) => a + b,
        () => 1,
      ),
      log: theirs.list(),
      news: theirs.topic(),
      once: theirs.ephemeral(),
      secret: theirs.untracked(),
      left: theirs.remainingSteps(),
      unchecked: theirs.typed(),
    };
    const write = () => ({ sum: 2, log: ["a"], news: ["n"], once: 1, secret: noop });
    const read = (s: any) => ({ log: [interrupt("?"), s.news, s.once, s.secret, s.left] });
    const graph = chain({ sub: chain({ write, read }, state).compile() }, state).compile(saved());
    await failure(graph.invoke({}, thread), "INVALID_INPUT", "'required'");
    await graph.invoke({ required: " x " }, thread);
    expect((await graph.invoke(yes, thread)).values).toMatchObject({
      required: "x",
      filled: new Set([1]),
      sum: 3,
      log: ["a", "yes", ["n"], 1, undefined, 1000],
    });
    await failure(() => single(single(noop, {}, { log: theirs.lastValue() }).compile()).compile(), "INVALID_GRAPH");
  });

  test("a channel that changes its list in place is given its own", async () => {
    class Pile extends theirs.BaseChannel<string[], string> {
      items: string[] = [];
      get = () => this.items;
      fromCheckpoint(items: string[] = []) {
        const pile = new Pile();
        pile.items = items;
        return pile;
      }
      checkpoint() {
        return this.items;
      }
      update(items: readonly string[]) {
        return this.items.push(...items) > 0;
      }
    }
    const graph = single(() => ({ pile: "a" }), {}, { pile: new Pile() }).addConditionalEdges("a", () => ours.END);
    expect((await graph.compile().invoke({ pile: "x" })).values.pile).toEqual(["x", "a"]);
  });

  test("a checkpointer stores, pauses and replays, and its errors keep their class", async () => {
    const fail = task("fail", () => Promise.reject(new ours.TimeoutError("late")));
    const node = async () => ({ log: [await fail().catch((error) => error.name), interrupt("?"), { a: [1] }] });
    const graph = single(node).compile({ checkpointer: new theirs.MemoryCheckpointer() });
    expect((await graph.invoke({}, thread)).status).toBe("paused");
    expect((await graph.invoke(yes, thread)).values.log).toEqual(["TimeoutError", "yes", { a: [1] }]);
  });

  test("an error is recognised, also in a task that is replayed", async () => {
    const error = new theirs.TimeoutError("late");
    expect([
      error instanceof GraphError,
      error instanceof ours.TimeoutError,
      error instanceof ours.AbortError,
      ours.isTransient(error),
    ]).toEqual([true, true, false, true]);
    const fail = task("fail", () => Promise.reject(error));
    const graph = stored(async () => ({
      value: [await fail().catch((thrown) => thrown instanceof theirs.TimeoutError), interrupt("?")],
    }));
    await graph.invoke({}, thread);
    expect((await graph.invoke(yes, thread)).values.value).toEqual([true, "yes"]);
  });

  test.each(["node", "invoke", "runtime.invoke"])("a subgraph pauses, carries on and hands over: %s", async (kind) => {
    let effects = 0;
    const charge = theirs.task("charge", () => ++effects);
    const work = async () => {
      const log = [await charge(), theirs.interrupt("?"), theirs.getRuntime().node];
      return new theirs.Command({ graph: theirs.Command.PARENT, update: { log } });
    };
    const child: any = (theirs.StateGraph.dynamic({}) as any)
      .addNode("work", work)
      .addEdge(START, "work")
      .compile({ checkpointer: "inherit" });
    const graph = stored(
      {
        node: child,
        invoke: () => child.invoke({}),
        "runtime.invoke": (_: unknown, { invoke }: any) => invoke(child, {}),
      }[kind],
    );
    expect((await graph.invoke({}, thread)).interrupts).toMatchObject([{ value: "?", path: ["a"] }]);
    expect((await graph.invoke(yes, thread)).values.log).toEqual([1, "yes", "work"]);
  });

  test("a task, a pause, a checkpointer, a store and a cache work", async () => {
    const make = theirs.task("make", () => ({ items: [1] }));
    const work = async (_: unknown, { store }: any) => {
      const { items } = await make();
      items.push(2);
      await store.put([], "a", items);
      try {
        return { value: theirs.interrupt("?") };
      } catch (error) {
        expect(ours.isInterrupt(error) && theirs.isInterrupt(error)).toBe(true);
        throw error;
      }
    };
    const options = {
      checkpointer: new theirs.MemoryCheckpointer(),
      store: new theirs.MemoryStore(),
      cache: new theirs.MemoryCache(),
    };
    const graph = single(work, { cache: {} }).compile(options);
    expect((await graph.invoke({}, thread)).status).toBe("paused");
    await graph.updateState(thread, { log: ["edit"] });
    expect((await graph.invoke(yes, thread)).values).toEqual({ value: "yes", log: ["edit"] });
  });

  test("an entrypoint's final value is recognised", async () => {
    const flow = entrypoint({ name: "flow", input: typed<number>() }, () =>
      theirs.entrypoint.final({ value: 1, save: 2 }),
    );
    expect((await flow.invoke(0)).values).toBe(1);
  });
});

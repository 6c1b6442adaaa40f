import fc from "fast-check";
import { Command, define, END, lastValue, list, Send, START, StateGraph } from "stepgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { failure, logs, loose, noop } from "../helpers.js";

const state = { log: list<string>(), draft: lastValue<string>().optional(), title: lastValue<string>().optional() };
const logOf = async (graph: any) => (await graph.invoke({})).values.log;
const createBase = (): any => new StateGraph(state).addNode("greet", logs).addEdge(START, "greet");
const follow = (builder: any, name: string) => builder.addNode(name, logs).addEdge("greet", name);

describe("define", () => {
  const { node, router } = define(state);
  const failingOnce = () => {
    let calls = 0;
    return () => {
      if (calls++ === 0) throw new Error("flaky");
      return { log: ["done"] };
    };
  };
  const retry = { initialMs: 0, retryOn: () => true };

  test("a node is an ordinary function", () => {
    const shout = node((s) => ({ draft: s.title.toUpperCase() }), { needs: ["title"] });
    expect(shout({ log: [], draft: undefined, title: "hi" })).toEqual({ draft: "HI" });
  });

  test.each(["addNode", "addNodes", "addSequence"])("its options come along into %s", async (call) => {
    const flaky = node(failingOnce(), { retry });
    const builder = call === "addNode" ? loose(state).addNode("a", flaky) : loose(state)[call]({ a: flaky });
    expect(await logOf(builder.addEdge(START, "a").compile())).toEqual(["done"]);
  });

  test("a payload is parsed by the node's own schema", async () => {
    const double = node((n) => ({ log: [String(n * 2)] }), { input: z.string().transform(Number) });
    const graph = new StateGraph(state)
      .addNodes({ double })
      .addConditionalEdges(
        START,
        router(() => new Send("double", "21")),
      )
      .compile();
    expect(await logOf(graph)).toEqual(["42"]);
  });

  test("an option of addNode wins, unless it is undefined, and the needs of both count", async () => {
    const run = (action: unknown, options: object, input = {}) =>
      loose(state).addNode("a", action, options).addEdge(START, "a").compile().invoke(input);
    await expect(run(node(failingOnce(), { retry }), { retry: { maxAttempts: 1 } })).rejects.toThrow("flaky");
    await run(node(failingOnce(), { retry }), { retry: undefined });
    const needy = node(noop, { needs: ["draft"] });
    await expect(run(needy, { needs: ["title"] }, { title: "" })).rejects.toThrow("'draft'");
    await expect(run(needy, { needs: ["title"] }, { draft: "" })).rejects.toThrow("'title'");
  });

  test("one function can be defined twice, and stays as it was", async () => {
    const action = () => ({ log: ["ran"] });
    node(action, { needs: ["draft"] });
    const graph = new StateGraph(state).addNodes({ a: action, b: node(action) });
    expect(await logOf(graph.addEdge(START, "a").addEdge("a", "b").compile())).toEqual(["ran", "ran"]);
  });

  test("refuses what is no function, and unknown options", async () => {
    const untyped: any = { define, node, router };
    await failure(() => untyped.node("plan", noop), "INVALID_GRAPH", "node() takes a function");
    await failure(() => untyped.router({}), "INVALID_GRAPH", "router() takes a function");
    await failure(() => untyped.node(noop, { need: [] }), "INVALID_OPTION", "Did you mean 'needs'?");
    await failure(() => untyped.router(noop, { retry }), "INVALID_OPTION", "no option 'retry'");
    await failure(() => untyped.define(state, { contxt: z.any() }), "INVALID_OPTION", "Did you mean 'context'?");
  });
});

describe("graphs that continue from one builder", () => {
  test("each get their own calls", async () => {
    const base = createBase();
    const graphs = [follow(base, "charge").compile(), follow(base, "thank").compile(), base.compile()];
    expect(await Promise.all(graphs.map(logOf))).toEqual([["greet", "charge"], ["greet", "thank"], ["greet"]]);
  });

  test("are refused while a call is in no compiled chain", async () => {
    const base = createBase();
    follow(base, "charge");
    await failure(() => follow(base, "thank").compile(), "INVALID_GRAPH", "continued in two ways", "the node 'charge'");
    await failure(() => base.compile(), "INVALID_GRAPH", "continued in two ways");
  });

  test("never run a node of another chain, in whatever order they are built and compiled", async () => {
    const steps = fc.array(fc.record({ from: fc.nat(), compiles: fc.boolean() }), { maxLength: 8 });
    const property = fc.asyncProperty(steps, async (plan) => {
      const chains = [{ builder: createBase(), names: ["greet"] }];
      for (const [index, { from, compiles }] of plan.entries()) {
        const { builder, names } = chains[from % chains.length]!;
        const next = { builder: follow(builder, `n${index}`), names: [...names, `n${index}`] };
        chains.push(next);
        if (!compiles) continue;
        const log = await Promise.resolve()
          .then(() => logOf(next.builder.compile()))
          .catch((error) => error.message);
        if (typeof log === "string") expect(log).toContain("continued in two ways");
        else expect(log).toEqual(next.names);
      }
    });
    await fc.assert(property, { seed: 14, numRuns: 200 });
  });

  test("plain JavaScript may build one statement by statement", async () => {
    const builder: any = new StateGraph(state);
    for (const name of ["a", "b"]) builder.addNode(name, logs);
    builder.addEdge("a", "b");
    expect(await logOf(builder.addEdge(START, "a").compile())).toEqual(["a", "b"]);
  });
});

describe("parts of a graph", () => {
  test.each([
    [true, ["greet", "yes"]],
    [false, ["greet", "no"]],
  ])("addIf(%s) adds one of two", async (flag, log) => {
    const graph = createBase().addIf(
      flag,
      (builder: any) => follow(builder, "yes"),
      (builder: any) => follow(builder, "no"),
    );
    expect(await logOf(graph.compile())).toEqual(log);
  });

  test("addIf adds nothing without a second function, and refuses one that returns no builder", async () => {
    expect(await logOf(createBase().addIf(undefined, noop).compile())).toEqual(["greet"]);
    await failure(() => createBase().addIf(true, noop), "INVALID_GRAPH", "must return the builder");
  });

  test("a fragment serves several graphs, and its defaults hold for its own nodes", async () => {
    const fail = () => Promise.reject(new Error("broken"));
    const fragment = new StateGraph({ log: state.log })
      .setNodeDefaults({ onError: () => new Command({ update: { log: ["rescued"] }, goto: "last" }) })
      .addNodes({ first: logs, second: fail })
      .addEdge("first", "second");
    const host = (last: unknown) =>
      createBase().addFragment(fragment).addNode("last", last).addEdge("greet", "first").compile();
    expect(await logOf(host(logs))).toEqual(["greet", "first", "rescued", "last"]);
    await expect(logOf(host(fail))).rejects.toThrow("broken");
  });

  test("a builder is no node, and a compiled graph no fragment", async () => {
    await failure(() => createBase().addNode("sub", createBase()), "INVALID_GRAPH", "has not been compiled");
    await failure(() => createBase().addFragment(createBase().compile()), "INVALID_GRAPH", "A fragment is a builder");
  });
});

test("a dynamic graph refuses a join that waits for its own descendant", async () => {
  const builder = () =>
    loose().addNodes({ a: noop, merge: noop, after: noop }).addEdge(START, "a").addEdge("merge", "after");
  const words = "The join into 'merge' waits for 'after', which cannot run before it";
  await failure(() => builder().addEdge(["a", "after"], "merge").compile(), "INVALID_GRAPH", words);
  builder().addEdge(["a", "after"], END).addEdge("a", "merge").compile();
});

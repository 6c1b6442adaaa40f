// Applying and planning are pure, so these tests hand them frames and outcomes, and run no node.
import fc from "fast-check";
import { AbortError, START } from "stepgraph";
import { describe, expect, test } from "vitest";
import { applyWrites } from "../../src/engine/apply.js";
import { createFrame, createTask, EDGE, type Frame, PAUSED, type TaskOutcome } from "../../src/engine/frame.js";
import { planNext } from "../../src/engine/plan.js";
import { ResultBuilder } from "../../src/engine/task/result-builder.js";
import { failure, loose, noop, saved } from "../helpers.js";

const program = loose()
  .addNodes({ a: noop, b: noop, c: noop, joined: noop, held: noop })
  .addNode("last", noop, { defer: true })
  .addEdge(START, "a")
  .addEdge(START, "b")
  .addEdge("a", "c")
  .addEdge(["a", "b"], "joined")
  .addEdge("c", "last")
  .addEdge("joined", "held")
  .compile({ ...saved(), interruptBefore: ["held"] })["~program"];
const scope = { program, path: [], parent: undefined, cancelled: undefined, draining: false, recursionLimit: 10 };

const frameOf = (...names: string[]): Frame => {
  const tasks = names.map((name, index) =>
    Object.freeze({ ...createTask(program.nodes.get(name), EDGE), id: index + 1 }),
  );
  return Object.freeze({ ...createFrame(program), step: 0, tasks: Object.freeze(tasks), lastTaskId: names.length });
};
const done = (update: object = {}): TaskOutcome => {
  const result = new ResultBuilder();
  result.addUpdate(createFrame(program).state, "A test", update);
  return { status: "done", result };
};
const failed = (error: unknown): TaskOutcome => ({ status: "failed", error, fatal: false });
const plan = (frame: Frame, outcomes: TaskOutcome[], limits?: object) =>
  planNext({ ...scope, ...limits }, frame, outcomes, applyWrites(frame, outcomes));
const names = (tasks: Frame["tasks"]) => tasks.map(({ node }) => node.name);

describe("applying", () => {
  test("folds the writes in the order of the tasks, and leaves the old state as it was", () => {
    const lists = fc.array(fc.array(fc.string()), { minLength: 1 });
    fc.assert(
      fc.property(lists, (written) => {
        const frame = frameOf(...written.map(() => "a"));
        const outcomes = written.map((log) => done({ log }));
        expect([applyWrites(frame, outcomes)?.values.log, frame.state.values.log]).toEqual([written.flat(), []]);
      }),
      { seed: 1 },
    );
  });

  test("gives no state while a task is not done", () => {
    for (const other of [PAUSED, failed("boom"), undefined])
      expect(applyWrites(frameOf("a", "b"), [done({ value: 1 }), other])).toBeUndefined();
  });

  test("names the nodes whose writes conflict", async () => {
    const outcomes = [done({ value: 1 }), done(), done({ value: 2 })];
    await failure(() => applyWrites(frameOf("a", "b", "c"), outcomes), "INVALID_CONCURRENT_GRAPH_UPDATE", "'a', 'c'");
  });
});

describe("planning", () => {
  test("follows edges and full joins, numbers the new tasks, and gives the same frame each time", () => {
    const [frame, outcomes] = [frameOf("a", "b"), [done(), done()]];
    const next = plan(frame, outcomes);
    expect(next).toMatchObject({ status: "pending", step: 1, stepsTaken: 1, tasks: [{ id: 3 }, { id: 4 }] });
    expect(names(next.tasks)).toEqual(["c", "joined"]);
    expect([plan(frame, outcomes), frame.joins.size]).toEqual([next, 0]);
  });

  test("holds a deferred node until nothing else can run", () => {
    const next = plan(frameOf("a", "c"), [done(), done()]);
    expect([names(next.tasks), names(next.deferred)]).toEqual([["c"], ["last"]]);
    expect(names(plan(next, [done()]).tasks)).toEqual(["last"]);
  });

  test("leaves the arrivals at a join as they were in the frame before", () => {
    const half = { ...plan(frameOf("a"), [done()]), tasks: frameOf("b").tasks };
    for (const _ of [1, 2]) expect(names(plan(half, [done()]).tasks)).toEqual(["joined"]);
    expect([...half.joins.values()].map((seen) => [...seen])).toEqual([["a"]]);
  });

  test("ends with the joins that are half filled", () => {
    expect(plan(frameOf("b"), [done()])).toMatchObject({ status: "done", unmetJoins: [{ missing: ["a"] }] });
  });

  test("pauses at a breakpoint, unless the run's caller will not see that", () => {
    const after = (limits?: object) => plan(frameOf("joined"), [done()], limits);
    expect(after()).toMatchObject({ status: "paused", atBreakpoint: true });
    expect(after({ cancelled: new AbortError("stop") })).toMatchObject({ status: "pending", atBreakpoint: true });
  });

  test.each([
    ["paused", PAUSED, {}],
    ["failed", failed("boom"), {}],
    ["cancelled", failed("boom"), { cancelled: new AbortError("stop") }],
  ])("stops within the step as %s, and keeps what has finished", (status, outcome, limits) => {
    const next = plan(frameOf("a", "b"), [done({ value: 1 }), outcome], limits);
    expect(next).toMatchObject({
      status,
      step: 0,
      tasks: [{ result: { writes: [{ value: 1 }] } }, { result: undefined }],
    });
    expect(next.state.values.value).toBeUndefined();
  });

  test("fails a run that has used all its steps", () => {
    const next = plan({ ...frameOf("a"), stepsTaken: 10 }, []);
    expect(next).toMatchObject({ status: "failed", failure: { error: { code: "GRAPH_RECURSION_LIMIT" } } });
  });
});

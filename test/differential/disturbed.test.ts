import fc from "fast-check";
import * as stepgraph from "stepgraph";
import { expect, test } from "vitest";
import { type Recipe, recipes, wire } from "./recipe.js";

const { Command, lastValue, list, MemoryCheckpointer, reducer, START, StateGraph, typed } = stepgraph;

type Trouble = "none" | "throw" | "abort" | "drain";

/** Runs a recipe to its end, with trouble at the given attempts, and gives its values and the tasks that succeeded. */
async function outcome(recipe: Recipe, troubles: Trouble[], nested: boolean, options: object) {
  const state = {
    log: list(),
    sum: reducer(
      (sum: number, n: number) => (sum * 3 + n) % 1009,
      () => 0,
    ),
    ...Object.fromEntries(recipe.nodes.map(({ name }) => [`last_${name}`, lastValue().optional()])),
  };
  const checkpointer = new MemoryCheckpointer();
  const { interruptBefore, interruptAfter } = recipe;
  const breakpoints = troubles.length > 0 ? { interruptBefore, interruptAfter } : {};
  const inner = wire(StateGraph.dynamic(state), recipe, stepgraph, { input: typed() }).compile({
    ...breakpoints,
    checkpointer,
  });
  const graph = nested
    ? StateGraph.dynamic(state).addNode("inner", inner).addEdge(START, "inner").compile({ checkpointer })
    : inner;

  const succeeded: string[] = [];
  for (let input: unknown = { log: ["in"], sum: 1 }; ; ) {
    const [abort, drain] = [new AbortController(), new AbortController()];
    const attempt = async ({ kind, taskId }: stepgraph.AttemptInfo, next: () => Promise<unknown>) => {
      const trouble = kind === "node" && troubles.shift();
      if (trouble === "throw") throw new Error("trouble");
      if (trouble === "abort" || trouble === "drain") ({ abort, drain })[trouble].abort();
      const result = await next();
      if (kind === "node") succeeded.push(taskId);
      return result;
    };
    const run = await graph
      .invoke(input, {
        ...options,
        threadId: "t",
        whenBusy: "wait",
        signal: abort.signal,
        drain: drain.signal,
        hooks: [{ attempt }],
      })
      .catch((error: any) => (/trouble|aborted/.test(error.message) ? { interrupts: [] } : Promise.reject(error)));
    if (run.status === "done")
      return { values: run.values, tasks: succeeded.length, repeats: succeeded.length - new Set(succeeded).size };
    const [question] = run.interrupts;
    input = question ? new Command({ resume: { [question.id]: ` and heard ${question.value}` } }) : null;
  }
}

test("failures, aborts, drains, breakpoints, nesting and limits change no value, and repeat no task that succeeded", async () => {
  const troubles = fc.array(fc.constantFrom<Trouble>("none", "none", "throw", "abort", "drain"), {
    minLength: 1,
    maxLength: 16,
  });
  const options = fc.record({
    durability: fc.constantFrom("sync", "async", "exit"),
    maxConcurrency: fc.constantFrom(undefined, 1, 2),
    failFast: fc.boolean(),
  });
  const same = fc.asyncProperty(recipes, troubles, fc.boolean(), options, async (recipe, trouble, nested, option) => {
    const calm = await outcome(recipe, [], false, {});
    expect(await outcome(recipe, [...trouble], nested, option)).toEqual({ ...calm, repeats: 0 });
  });
  await fc.assert(same, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 300) });
}, 300_000);

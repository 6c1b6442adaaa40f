import { setMaxListeners } from "node:events";
import * as peer from "@langchain/langgraph";
import fc from "fast-check";
import * as ours from "stepgraph";
import { expect, test } from "vitest";
import { collect } from "../helpers.js";
import { type Recipe, recipes, wire } from "./recipe.js";

// LangGraph.js adds a listener to one signal for each task.
setMaxListeners(0);

interface Driver {
  /** Runs until the next stop, and gives the values after each step. */
  run(input: unknown): Promise<object[]>;
  stop(): Promise<{ values: object; next: string[]; questions: { id: string; value: string }[] }>;
  resume(answers: object): unknown;
}

const lastValues = ({ nodes }: Recipe, make: () => unknown) =>
  Object.fromEntries(nodes.map(({ name }) => [`last_${name}`, make()]));
const mix = (sum: number, n: number) => (sum * 3 + n) % 1009;

function onStepgraph(recipe: Recipe): Driver {
  const state = {
    log: ours.list(),
    sum: ours.reducer(mix, () => 0),
    ...lastValues(recipe, () => ours.lastValue().optional()),
  };
  const { interruptBefore, interruptAfter } = recipe;
  const builder = wire(ours.StateGraph.dynamic(state), recipe, ours, { input: ours.typed() });
  const graph = builder.compile({ checkpointer: new ours.MemoryCheckpointer(), interruptBefore, interruptAfter });
  const thread = { threadId: "t" };
  return {
    run: async (input) =>
      (await collect<any>(graph.stream(input, { ...thread, streamMode: "values" })))
        .filter(({ type }) => type === "values")
        .map(({ data }) => data),
    stop: async () => {
      const { values, next, interrupts } = await graph.getState(thread);
      return { values, next, questions: interrupts };
    },
    resume: (resume) => new ours.Command({ resume }),
  };
}

function onLangGraph(recipe: Recipe): Driver {
  const state = peer.Annotation.Root({
    log: peer.Annotation<string[]>({ reducer: (all, more) => all.concat(more), default: () => [] }),
    sum: peer.Annotation<number>({ reducer: mix, default: () => 0 }),
    ...lastValues(recipe, () => peer.Annotation()),
  });
  const { interruptBefore, interruptAfter } = recipe;
  const graph = wire(new peer.StateGraph(state), recipe, peer, {}).compile({
    checkpointer: new peer.MemorySaver(),
    interruptBefore,
    interruptAfter,
  });
  const config = { configurable: { thread_id: "t" }, recursionLimit: 1000 };
  return {
    run: async (input) =>
      (await collect<any>(await graph.stream(input, { ...config, streamMode: "values" }))).filter(
        (values) => "log" in values,
      ),
    stop: async () => {
      const { values, next, tasks } = await graph.getState(config);
      return {
        values,
        next,
        questions: tasks.filter(({ result }: any) => !result).flatMap(({ interrupts }: any) => interrupts),
      };
    },
    resume: (resume) => new peer.Command({ resume }),
  };
}

/** Answers every question until the graph is done, and gives all that a user saw on the way. */
async function play(driver: Driver): Promise<unknown[]> {
  const seen: unknown[] = [];
  for (let input: unknown = { log: ["in"], sum: 1 }; ; ) {
    const steps = await driver.run(input);
    const { values, next, questions } = await driver.stop();
    // The two differ in whether a stream repeats the values that it stops at, which are compared here anyway.
    const length = (values as { log: string[] }).log.length;
    seen.push(...steps.filter(({ log }: any) => log.length < length));
    seen.push({ values, next: next.toSorted(), questions: questions.map(({ value }) => value).sort() });
    if (next.length === 0) return seen;
    input =
      questions.length > 0
        ? driver.resume(Object.fromEntries(questions.map(({ id, value }) => [id, ` and heard ${value}`])))
        : null;
  }
}

test("random graphs give the same values as LangGraph.js, at every step and every pause", async () => {
  const lengths: number[] = [];
  const same = fc.asyncProperty(recipes, async (recipe) => {
    const seen = await play(onStepgraph(recipe));
    lengths.push(seen.length);
    expect(seen).toEqual(await play(onLangGraph(recipe)));
  });
  await fc.assert(same, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 300) });
  expect(lengths.filter((length) => length > 6).length).toBeGreaterThan(lengths.length / 5);
}, 300_000);

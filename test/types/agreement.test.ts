import fc from "fast-check";
import * as stepgraph from "stepgraph";
import { afterAll, expect, test } from "vitest";
import { Consumer } from "../support/consumer.js";

const project = new Consumer();
afterAll(() => project.remove());

const NAMES = ["a", "b", "c", "d"];
const mostly = <T>(usual: fc.Arbitrary<T>, ...odd: T[]) =>
  fc.oneof({ arbitrary: usual, weight: 24 }, fc.constantFrom(...odd));
const list = JSON.stringify;

/** The calls of a graph, as source text. Every target is declared, so that `compile()` knows what tsc knows. */
const graphs = fc.integer({ min: 1, max: 4 }).chain((count) => {
  const name = fc.constantFrom(...NAMES.slice(0, count));
  const source = mostly(fc.oneof(name, fc.constant("__start__")), "x", "__end__");
  const target = mostly(fc.oneof({ arbitrary: name, weight: 4 }, fc.constant("__end__")), "x");
  const targets = fc.uniqueArray(target, { minLength: 1, maxLength: 2 });
  const node = (own: string) =>
    fc
      .tuple(mostly(fc.constant(own), "a", "__end__"), fc.option(targets, { freq: 2 }))
      .map(([id, ends]) =>
        ends
          ? `.addNode("${id}", () => new Command({ goto: ${list(ends)} }), { ends: ${list(ends)} })`
          : `.addNode("${id}", () => {})`,
      );
  const link = fc.oneof(
    fc.tuple(source, mostly(target, "__start__")).map(([from, to]) => `.addEdge("${from}", "${to}")`),
    fc
      .tuple(fc.uniqueArray(mostly(name, "x"), { minLength: 1, maxLength: 2 }), target)
      .map(([from, to]) => `.addEdge(${list(from)}, "${to}")`),
    fc.tuple(source, targets).map(([from, to]) => `.addConditionalEdges("${from}", () => ${list(to)}, ${list(to)})`),
  );
  const entry = mostly(fc.constant('.addEdge("__start__", "a")'), "");
  return fc
    .tuple(
      fc.tuple(...NAMES.slice(0, count).map(node)),
      entry,
      fc.array(link, { maxLength: 5 }),
      fc.array(mostly(name, "x"), { maxLength: 1 }),
    )
    .map(
      ([nodes, start, links, before]) =>
        `${nodes.join("")}${start}${links.join("")}.compile({ interruptBefore: ${list(before)} })`,
    );
});

function problemAtRunTime(calls: string): string | undefined {
  try {
    new Function("{ StateGraph, Command }", `StateGraph.dynamic({})${calls}`)(stepgraph);
  } catch (error) {
    expect(error).toMatchObject({ code: "INVALID_GRAPH" });
    return (error as Error).message;
  }
}

test("tsc and compile() agree on random graphs, and use the same words", { timeout: 180_000 }, async () => {
  const samples = fc.sample(graphs, { seed: 7, numRuns: 400 });
  const source = [
    'import { Command, StateGraph } from "stepgraph";',
    ...samples.map((calls) => `new StateGraph({})${calls};`),
  ];
  const { errors } = await project.tsc([project.write("graphs.ts", source.join("\n"))], { noErrorTruncation: true });
  let broken = 0;
  for (const [index, calls] of samples.entries()) {
    const [problem, first] = [problemAtRunTime(calls), errors.find(({ line }) => line === index + 2)];
    expect(first !== undefined, `${calls}\n${problem ?? first?.text}`).toBe(problem !== undefined);
    if (!problem) continue;
    broken++;
    // Each looks for unreachable nodes at another point, so with a second mistake they may report different ones.
    if (/cannot be reached|cannot run before/.test(first!.text) && problem.includes("Cannot interrupt")) continue;
    const sentences = problem.split(/\n- /).map((line) => line.split(".")[0]!);
    expect(
      sentences.some((sentence) => first!.text.includes(sentence)),
      `${calls}\n${problem}\n${first!.text}`,
    ).toBe(true);
  }
  expect(broken / samples.length).toSatisfy((share: number) => share > 0.25 && share < 0.8);
});

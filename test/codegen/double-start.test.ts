import fc from "fast-check";
import { START, StateGraph } from "stepgraph";
import { check } from "stepgraph/codegen";
import { expect, test } from "vitest";
import { HEAD, Project } from "./project.js";

const SIZE = 6;

/** Each node follows one or two earlier ones, by edges or by a join, and may be deferred. */
const shape = fc.tuple(
  ...Array.from({ length: SIZE }, (_, index) =>
    fc.record({
      name: fc.constant(`n${index}`),
      after: fc.uniqueArray(fc.constantFrom(START, ...Array.from({ length: index }, (_, earlier) => `n${earlier}`)), {
        minLength: 1,
        maxLength: Math.min(2, index + 1),
      }),
      joins: fc.boolean(),
      defer: fc.constantFrom(false, false, false, true),
    }),
  ),
);

const graphs = fc
  .sample(fc.noBias(shape), { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) })
  .map((nodes) => ({
    nodes,
    edges: nodes.flatMap(({ name, after, joins }): [string | string[], string][] =>
      joins && after.length > 1 && !after.includes(START) ? [[after, name]] : after.map((from) => [from, name]),
    ),
  }));

test("double-start names a node that runs twice, and one whenever any does", async () => {
  const sources = graphs.map(({ nodes, edges }) =>
    [
      "StateGraph.dynamic(state)",
      ...nodes.map(({ name, defer }) => `.addNode("${name}", noop, { defer: ${defer} })`),
      ...edges.map((edge) => `.addEdge(${JSON.stringify(edge).slice(1, -1)})`),
      ".compile();",
    ].join(""),
  );
  const { problems } = check({ project: new Project({ "graphs.ts": HEAD + sources.join("\n") }).folder });
  expect(problems.length).toBeGreaterThan(10);

  for (const [index, { nodes, edges }] of graphs.entries()) {
    const ran: string[] = [];
    const builder = StateGraph.dynamic({});
    for (const { name, defer } of nodes) builder.addNode(name, () => void ran.push(name), { defer });
    for (const [from, to] of edges) builder.addEdge(from, to);
    await builder.compile().invoke({});

    const twice = ran.filter((name, place) => ran.indexOf(name) < place);
    const named = problems.filter(({ line }) => line === index + 3).map(({ message }) => /'(\w+)'/.exec(message)![1]);
    expect(twice, sources[index]).toEqual(expect.arrayContaining(named));
    expect(named.length > 0, sources[index]).toBe(twice.length > 0);
  }
});

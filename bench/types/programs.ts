// Graphs of any size, as source text. Each has a state of 8 keys, and async nodes that write two of them.

export const SHAPES = ["chain", "fan", "needs", "sends"] as const;
export type Shape = (typeof SHAPES)[number];

const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const node = (index: number, options = "", read = "s.topic"): string =>
  `.addNode("n${index}", async (s) => ({ count: ${index}, notes: [${read}] })${options})`;

/** A chain in which one edge in five is conditional. */
function chainEdges(size: number): string[] {
  const edge = (to: number): string =>
    to % 5 === 0
      ? `.addConditionalEdges("n${to - 1}", (s) => (s.done ? END : "n${to}"))`
      : `.addEdge("n${to - 1}", "n${to}")`;
  return ['.addEdge(START, "n0")', ...range(size).slice(1).map(edge)];
}

const CALLS: Record<Shape, (size: number) => string[]> = {
  chain: (size) => [...range(size).map((index) => node(index)), ...chainEdges(size)],
  fan: (size) => [
    ...range(size).map((index) => `.addNode("n${index}", async (s) => ({ total: ${index}, notes: [s.topic] }))`),
    ...range(size).map((index) => `.addEdge(START, "n${index}")`),
  ],
  // The key is written halfway, and every node after that needs it.
  needs: (size) => [
    ...range(size).map((index) => {
      if (index === size >> 1) return `.addNode("n${index}", async (s) => ({ count: ${index}, draft: s.topic }))`;
      return index < size >> 1 ? node(index) : node(index, ', { needs: ["draft"] }', "s.draft");
    }),
    ...chainEdges(size),
  ],
  // Each Send follows its node, so that the compiler meets a new set of payloads at every one.
  sends: (size) =>
    range(size).flatMap((to) => [
      node(to, ", { input: typed<{ url: string }>() }", "s.url"),
      `.addConditionalEdges(${to ? `"n${to - 1}"` : "START"}, (s) => new Send("n${to}", { url: s.topic }))`,
    ]),
};

/** Continues from a variable every 200 calls, since TypeScript 5.9 overflows its stack on a much longer chain. */
function chained(start: string, calls: string[]): string {
  const parts = range(Math.ceil(calls.length / 200)).map(
    (part) =>
      `const part${part} = ${part ? `part${part - 1}` : start}\n  ${calls.slice(200 * part, 200 * part + 200).join("\n  ")};`,
  );
  return `${parts.join("\n")}\nconst graph = part${parts.length - 1}.compile();\nexport const run = () => graph.invoke({ topic: "" });\n`;
}

/** A stepgraph program. */
export function ourProgram(shape: Shape, size: number): string {
  return `import { END, lastValue, list, reducer, Send, START, StateGraph, typed } from "stepgraph";
const state = {
  topic: lastValue<string>(),
  draft: lastValue<string>().optional(),
  count: lastValue<number>().default(0),
  done: lastValue<boolean>().default(false),
  phase: lastValue<"a" | "b">().default("a"),
  owner: lastValue<{ id: string }>().optional(),
  notes: list<string>(),
  total: reducer((a: number, b: number) => a + b, () => 0),
};
${chained("new StateGraph(state)", CALLS[shape](size))}`;
}

/** The same chain for LangGraph.js. */
export function theirProgram(size: number): string {
  return `import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
const state = Annotation.Root({
  topic: Annotation<string>,
  draft: Annotation<string | undefined>,
  count: Annotation<number>,
  done: Annotation<boolean>,
  phase: Annotation<"a" | "b">,
  owner: Annotation<{ id: string } | undefined>,
  notes: Annotation<string[]>({ reducer: (a, b) => a.concat(b), default: () => [] }),
  total: Annotation<number>({ reducer: (a, b) => a + b, default: () => 0 }),
});
${chained("new StateGraph(state)", CALLS.chain(size))}`;
}

import fc from "fast-check";

/** A graph as data, which each library builds in its own way. Plain edges and joins lead forwards, so every run ends. */
export interface Recipe {
  nodes: NodeRecipe[];
  joins: { from: string[]; branch: (string | number)[][] }[];
  interruptBefore: string[];
  interruptAfter: string[];
}

interface NodeRecipe {
  name: string;
  /** The source of the plain edge that makes it reachable. */
  after: string;
  edges: string[];
  /** The lists of targets that its Command and its router choose from. A number stands for a Send to the worker. */
  goto: (string | number)[][];
  branch: (string | number)[][];
  asks: number;
  delay: number;
  defer: boolean;
}

const LETTERS = ["d", "a", "f", "B", "e", "c"];

export const recipes: fc.Arbitrary<Recipe> = fc
  .tuple(fc.integer({ min: 2, max: 6 }), fc.boolean())
  .chain(([count, withSends]) => {
    const names = LETTERS.slice(0, count);
    const rarely = <T>(value: fc.Arbitrary<T>, otherwise: T) =>
      fc.oneof({ arbitrary: fc.constant(otherwise), weight: 2 }, value);
    const target = fc.oneof(fc.constantFrom(...names), withSends ? fc.nat(9) : fc.constant("__end__"));
    const choices = rarely(
      fc.array(fc.array(target, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 }),
      [],
    );
    const node = (name: string, index: number) =>
      fc.record({
        name: fc.constant(name),
        after: fc.constantFrom("__start__", ...names.slice(0, index)),
        edges: rarely(fc.subarray(names.slice(index + 1)), []),
        goto: choices,
        branch: choices,
        asks: rarely(fc.nat(1), 0),
        delay: fc.nat(2),
        // Whether a deferred node waits for Sends is a deliberate difference.
        defer: withSends ? fc.constant(false) : rarely(fc.boolean(), false),
      });
    const join = fc.record({
      from: fc.subarray(names, { minLength: 2, maxLength: Math.min(3, count) }),
      branch: choices,
    });
    return fc.record({
      nodes: fc.tuple(...names.map(node)),
      joins: fc.array(join, { maxLength: 2 }),
      interruptBefore: rarely(fc.subarray(names, { maxLength: 1 }), []),
      interruptAfter: rarely(fc.subarray(names, { maxLength: 1 }), []),
    });
  });

/** What the two libraries have under the same names. */
export interface Library {
  Command: any;
  Send: any;
  interrupt: (value: unknown) => unknown;
}

/** Adds a recipe's nodes and edges to a builder whose state has `log`, `sum`, and a last value for each node. */
export function wire(
  builder: any,
  { nodes, joins }: Recipe,
  { Command, Send, interrupt }: Library,
  workerOptions: object,
): any {
  const pick = (choices: (string | number)[][], s: any) =>
    (s.log.length < 14 ? choices[s.sum % choices.length]! : ["__end__"]).map((to) =>
      typeof to === "number" ? new Send("worker", { n: to }) : to,
    );
  const ends = [...nodes.map(({ name }) => name), "worker"];

  builder.addNode("worker", async ({ n }: any) => ({ log: [`worker ${n}`], sum: n }), workerOptions);
  for (const { name, goto, asks, delay, defer } of nodes) {
    const node = async (s: any) => {
      for (let tick = 0; tick < delay; tick++) await new Promise(setImmediate);
      const answer = asks ? interrupt(`${name} at ${s.sum}`) : "";
      const update = {
        log: [`${name} saw ${s.sum}${answer}`],
        sum: name.charCodeAt(0),
        [`last_${name}`]: s.log.length,
      };
      return goto.length > 0 ? new Command({ update, goto: pick(goto, s) }) : update;
    };
    builder.addNode(name, node, { ends, defer });
  }
  for (const { name, after, edges, branch } of nodes) {
    builder.addEdge(after, name);
    for (const to of edges) builder.addEdge(name, to);
    if (branch.length > 0) builder.addConditionalEdges(name, (s: any) => pick(branch, s));
  }
  // Each join gets a node of its own. If an edge starts that node in the same step, LangGraph.js leaves the join pending.
  for (const [index, { from, branch }] of joins.entries()) {
    builder.addNode(`join${index}`, (s: any) => ({ log: [`join${index} saw ${s.sum}`] })).addEdge(from, `join${index}`);
    if (branch.length > 0) builder.addConditionalEdges(`join${index}`, (s: any) => pick(branch, s));
  }
  return builder;
}

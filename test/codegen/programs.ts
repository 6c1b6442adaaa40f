// Generates programs that build a graph in the ways that people do, including those that hide a target from types.
import fc from "fast-check";

/** A piece of a program, given the names of two later nodes (or END), quoted. */
type Form = (x: string, y: string) => string;

const goto = (to: string) => `new Command({ goto: ${to} })`;
const handOver = (to: string) => `new Command({ graph: Command.PARENT, goto: ${to} })`;
const child = (fn: string) => `new StateGraph(state).addNode("inner", ${fn}).addEdge(START, "inner").compile()`;

/** The arguments of `addNode` after its name, where types show every target. */
const NODES: Form[] = [
  () => `noop`,
  () => `(s) => ({ pick: s.pick + 1 })`,
  (x, y) => `(s) => ${goto(`s.pick ? ${x} : ${y}`)}`,
  (x) => `(s) => (s.pick ? ${goto(x)} : undefined)`,
  (x, y) => `async (s): Promise<Command<${x} | ${y}>> => ${goto(`s.pick ? [${x}, ${y}] : ${y}`)}`,
  (x, y) => `node((s) => ${goto(`s.pick ? ${x} : ${y}`)})`,
  (x) => `node((s): Command => ${goto(`s.pick ? ${x} : END`)}, { ends: [${x}] })`,
  (x) => (x.includes("end") ? "noop" : `(s) => new Send(${x}, s)`),
  (x, y) => `logged((s: S) => (s.pick ? ${goto(x)} : ${goto(y)}))`,
  (x, y) => `(s) => go(s.pick ? ${x} : ${y})`,
  (x, y) => `flag ? () => ${goto(x)} : () => ${goto(`${x} as ${x} | ${y}`)}`,
  (x) => `(s): Command => ${goto(`s.pick ? ${x} : END`)}, { ends: [${x}] }`,
  (x, y) => `(s) => { if (s.pick) throw new Error("no"); return ${goto(x)}; }, { onError: () => ${goto(y)} }`,
  (x) => child(`(s) => (s.pick ? ${handOver(x)} : undefined)`),
  (x) => `async () => void (await ${child(`() => ${handOver(x)}`)}.invoke({})), { ends: [${x}] }`,
  // No reading of the source can tell which graph this is.
  (x, y) =>
    `async (s) => { if (s.pick) await new Map<0, any>([[0, ${child(`() => ${handOver(x)}`)}]]).get(0).invoke({}); return ${goto(y)}; }`,
];

/** The same, where types may miss a target. */
const HIDING_NODES: Form[] = [
  (x) => `(s) => (s.pick ? {} : ${goto(x)})`,
  (x) => `() => (flag ? {} : ${goto(x)})`,
  (x, y) => `(s) => (s.pick ? new Command({ goto: ${x}, graph: flag ? Command.PARENT : undefined }) : ${goto(y)})`,
  (x) => `quiet((s) => (s.pick ? undefined : ${goto(x)}))`,
  (x, y) => `(s) => (s.pick ? (${goto(x)} as never) : ${goto(y)})`,
  (x, y) =>
    `(s) => { let to = ${x} as ${x} | ${y}; to = ${x}; [s.pick].forEach((n) => { if (n) to = ${y}; }); return ${goto("to")}; }`,
  (x, y) => `(s): object => (s.pick ? ${goto(x)} : ${goto(y)}), { onError: () => ${goto(y)} }`,
  (x, y) => `async (s) => { if (s.pick) await ${child(`() => ${handOver(x)}`)}.invoke({}); return ${goto(y)}; }`,
  (x, y) => `async (s) => { if (s.pick) await run(${child(`() => ${handOver(x)}`)}); return ${goto(y)}; }`,
  (x, y) => `${child(`(s) => (s.pick ? (${handOver(x)} as never) : ${handOver(y)})`)}`,
];

/** A call on the builder that leads on from a node, whose name stands for FROM. */
const WAYS: Form[] = [
  () => "",
  (x) => `.addEdge(FROM, ${x})`,
  (x, y) => `.addEdge(FROM, flag ? ${x} : ${y})`,
  (x) => `.addEdge(FROM, flag ? ${x} : END)`,
  (x, y) => `.addConditionalEdges(FROM, router((s) => (s.pick ? ${x} : ${y})))`,
  (x, y) => `.addConditionalEdges(FROM, (s) => (s.pick ? ${x} : ${y}))`,
  (x, y) => `.addConditionalEdges(FROM, (s) => (s.pick ? [${x}, ${y}] : []))`,
  (x, y) => `.addConditionalEdges(FROM, (s) => s.pick > 0, { true: ${x}, false: flag ? ${y} : END })`,
  (x) => `.addConditionalEdges(FROM, (s): string => (s.pick ? ${x} : END), [${x}])`,
  (x, y) =>
    `.addConditionalEdges(FROM, (s): any => (s.pick ? "yes" : ${y} === END ? END : new Send(${y}, s)), { yes: ${x} })`,
  (x) => (x.includes("end") ? "" : `.addConditionalEdges(FROM, (s) => [s.pick].map(() => new Send(${x}, s)))`),
];

const HIDING_WAYS: Form[] = [
  (x, y) => `.addConditionalEdges(FROM, (s) => (s.pick ? (${x} as never) : ${y}))`,
  (x, y) =>
    `.addConditionalEdges(FROM, (s) => { let to: ${x} | ${y} = ${x}; [s.pick].forEach((n) => { if (n) to = ${y}; }); return to; })`,
];

/** What is done with the builder before `compile`, where "n0" has no router yet. */
const ENDINGS: Form[] = [
  () => `return builder.compile();`,
  () => `const options = { name: "g" }; return builder.compile(options);`,
  (x) => `const more = builder.addConditionalEdges("n0", () => ${x}); return more.compile({ name: "g" });`,
  (x) => `return (flag ? builder.addConditionalEdges("n0", () => ${x}) : builder).compile();`,
  (x) =>
    `return builder.addIf(flag, (b) => b.addNode("extra", () => ${goto(x)}).addConditionalEdges("n0", () => "extra")).compile();`,
  (x, y) =>
    `return builder.addIf(flag, (b) => b.addEdge("n0", ${x}), (b) => b.addConditionalEdges(START, () => ${y})).compile();`,
  (x) =>
    `const part = new StateGraph(state).addNode("part", node(() => ${goto(x)})); return builder.addFragment(part).addEdge("n0", "part").compile();`,
  () => `return builder.addNode("spare", noop).compile();`,
  () => `return builder.addNode(flag ? "left" : "right", () => ${goto("END")}).compile();`,
];

const HIDING_ENDINGS: Form[] = [
  (x) => `if (flag) builder.addConditionalEdges("n0", () => ${x}); return builder.compile();`,
  (x) => `flag && builder.addEdge("n0", ${x}); return builder.compile();`,
  (x) =>
    `const add = (to: typeof builder) => to.addConditionalEdges("n0", () => ${x}); add(builder); return builder.compile();`,
  (x) =>
    `let next = builder; if (flag) next = next.addConditionalEdges("n0", () => ${x}) as never; return next.compile();`,
  (x, y) =>
    `return builder.addIf(flag, (b) => b.addConditionalEdges("n0", (s) => (s.pick ? (${x} as never) : ${y}))).compile();`,
];

const HEAD = `import { Command, END, START, Send, StateGraph, type StateOf, define, lastValue } from "stepgraph";
const state = { pick: lastValue<number>().default(0) };
type S = StateOf<typeof state>;
export const { node, router } = define(state);
export const noop = () => {};
export const logged = <R>(fn: (s: S) => R) => async (s: S) => fn(s);
export const quiet = (fn: (s: S) => void) => fn;
export const go = <const To extends string>(to: To) => new Command({ goto: to });
export const run = (graph: { invoke(input: {}): Promise<unknown> }) => graph.invoke({});
`;

const SIZE = 4;

/** Every target is a later node, so each run ends. */
function pickForm(forms: readonly Form[], after: number): fc.Arbitrary<string> {
  const later = Array.from({ length: SIZE - after - 1 }, (_, index) => `"n${after + index + 1}"`);
  const target = fc.constantFrom(...later, ...later, `"__end__"`);
  return fc.tuple(fc.constantFrom(...forms), target, target).map(([form, x, y]) => form(x, y));
}

/** A module that exports `create(flag)`. With `hiding`, one part of that kind may hide a target from types. */
export function createProgram(hiding?: "node" | "way" | "ending"): fc.Arbitrary<string> {
  const indexes = Array.from({ length: SIZE }, (_, index) => index);
  const nodes = indexes.map((n) => pickForm(hiding === "node" && n === 0 ? HIDING_NODES : NODES, n));
  const ways = indexes.map((n) => pickForm(hiding === "way" && n === 0 ? HIDING_WAYS : WAYS, n));
  const ending = pickForm(hiding === "ending" ? HIDING_ENDINGS : ENDINGS, 0);
  return fc
    .tuple(fc.tuple(...nodes), fc.tuple(...ways), ending)
    .map(([bodies, calls, end]) =>
      [
        `${HEAD}export function create(flag: boolean) {`,
        `const builder = new StateGraph(state)`,
        ...bodies.map((body, n) => `.addNode("n${n}", ${body})`),
        ...calls.map((call, n) => call.replace("FROM", `"n${n}"`)),
        `.addEdge(START, "n0");`,
        `${end}\n}`,
      ].join("\n"),
    );
}

import { check, type Problem } from "stepgraph/codegen";
import { beforeAll, expect, test } from "vitest";
import { ABC, HEAD, Project } from "./project.js";

const withNode = (fn: string, options = "{}") => `${ABC}.addNode("d", ${fn}, ${options}).addEdge("c", "d").compile();`;
const withRouter = (router: string) => `${ABC}.addConditionalEdges("c", ${router}).compile();`;
const worker = `.addNode("w", noop, { input: typed<{ x: number }>() })`;
const DRAFT = "new StateGraph({ ...state, draft: lastValue<string>().optional(), notes: list<string>() }";
const reading = (fn: string, schemas = "") => `${DRAFT}${schemas}).addNode("r", ${fn}).addEdge(START, "r")`;

/** Each mistake, with its code, its message and the text at which it is reported. */
const WRONG: Record<string, [source: string, code: string, message: RegExp, at: string]> = {
  "an unknown key": [
    withNode(`(): Command<END> => new Command({ goto: END, update: { m: 1 } })`),
    "unknown-key",
    /'d' writes 'm'.*mean 'n'/,
    "m: 1",
  ],
  "an unknown key in a pair, from a helper": [
    `async function leave(): Promise<Command<END>> { const c: Command<END> = new Command({ goto: END, update: [["m", 1]] }); return c; } ${withNode("() => leave()")}`,
    "unknown-key",
    /writes 'm'/,
    "new Command",
  ],
  "an unknown key for the parent": [
    `const sub = new StateGraph({ own: list<1>() }).addNode("u", (): Command.Parent<END> => new Command({ graph: Command.PARENT, goto: END, update: { own: [1] } })).addEdge(START, "u").compile(); ${withNode("sub")}`,
    "unknown-key",
    /'d' writes 'own'/,
    "own: [1]",
  ],
  "a value of the wrong type": [
    withNode(`(): Command<END> => new Command({ goto: END, update: { n: "1" } })`),
    "wrong-type",
    /'n': expected number/,
    `n: "1"`,
  ],
  "a payload of the wrong type": [
    `${ABC}${worker}.addNode("d", (): Command<"w"> => new Command({ goto: new Send("w", { y: 1 }) })).addEdge("c", "d").compile();`,
    "wrong-type",
    /wrong payload to 'w'/,
    "new Send",
  ],
  "a router's unused target": [
    withRouter(`(s): "a" | "b" | END => { if (s.n) return "a"; return END; }`),
    "unused-target",
    /router of 'c' has 'b' in its return type/,
    `"a" | "b"`,
  ],
  "a path map's unused target": [
    withRouter(`(s) => (s.n ? "x" : END), { x: "a", y: "b" }`),
    "unused-target",
    /'b' in its path map/,
    "{ x:",
  ],
  "a Command's unused target": [
    withNode(`(): Command<"a" | END> => new Command({ goto: END })`),
    "unused-target",
    /'d' has 'a' in its return type/,
    "Command<",
  ],
  "an unused end": [
    withNode(`() => new Command({ goto: END })`, `{ ends: ["b"] }`),
    "unused-target",
    /'b' in its ends/,
    `["b"]`,
  ],
  "a cycle of edges": [
    `${ABC}.addEdge("c", "b").compile();`,
    "endless-cycle",
    /through 'b', 'c' has no way out/,
    "noop, c",
  ],
  "a cycle whose router cannot stop an edge": [
    `${ABC}.addEdge("c", "c").addConditionalEdges("c", () => END).compile();`,
    "endless-cycle",
    /through 'c' has/,
    "noop }",
  ],
  "a cycle of choices": [
    withNode(`(s) => new Command({ goto: s.n ? "c" : "d" })`),
    "endless-cycle",
    /through 'c', 'd'/,
    "noop }",
  ],
  "a key that nothing writes": [
    `${reading("(s) => ({ n: s.draft?.length })")}.compile();`,
    "never-written",
    /'r' reads 'draft'/,
    "draft?",
  ],
  "a list that a router's helper reads": [
    `const some = ({ notes }: { notes: readonly string[] }) => notes.length; ${reading("noop")}.addConditionalEdges("r", (s) => (some(s) ? "r" : END)).compile();`,
    "never-written",
    /router of 'r' reads 'notes'/,
    "notes }",
  ],
};

const RIGHT: Record<string, string> = {
  "a correct update": withNode(
    `(s): Command<"a" | END> => s.n ? new Command({ goto: "a", update: { n: 1 } }) : new Command({ goto: END })`,
  ),
  "a correct payload": `${ABC}${worker}.addNode("d", (): Command<"w"> => new Command({ goto: [new Send("w", { x: 1 })] })).addEdge("c", "d").compile();`,
  "targets from a variable": withRouter(`(s): "a" | END => { const to = (["a", END] as const)[s.n]!; return to; }`),
  "targets from a cast": withRouter(`(s): "a" | END => String(s.n) as "a" | END`),
  "targets from any": withRouter(`(): "a" | END => JSON.parse("")`),
  "a path map for any string": withRouter(`(s) => String(s.n), ["a", END]`),
  "a path map for a boolean": withRouter(`(s) => s.n > 1, { true: "a", false: END }`),
  "a cycle that an empty list ends": withRouter(`(s) => Array.from({ length: s.n }, () => new Send("a", s))`),
  "a cycle that an update ends": withNode(`(s) => (s.n ? new Command({ goto: "a" }) : { n: 1 })`),
  "a cycle that a missing return ends": withNode(`(s) => { if (s.n) return new Command({ goto: "a" }); }`),
  "a cycle that a missing goto ends": withNode(`(s) => new Command({ goto: s.n ? "a" : undefined })`),
  "a conversation": `${ABC}.addNode("d", (_, { interrupt }) => { interrupt("more?"); }).addEdge("c", "d").addEdge("d", "a").compile();`,
  "a cycle with a breakpoint": `${ABC}.addEdge("c", "a").compile({ interruptBefore: ["b"] });`,
  "a key with a default": `${reading("(s) => ({ notes: [String(s.n)] })")}.compile();`,
  "a key that is declared as input": `${reading("(s) => void s.draft", ", { input: { draft: lastValue<string>().optional() } }")}.compile();`,
  "a key that a caller passes": `${reading("(s) => void s.draft")}.compile().invoke({ draft: "x" });`,
  "a key that a Command writes": `${reading(`(s): Command<END> => new Command({ goto: END, update: { draft: s.draft ?? "" } })`)}.compile();`,
  "a key that a parent has, and one that a subgraph writes": `const sub = ${reading(`(s) => ({ notes: [s.draft ?? ""] })`)}.compile();
    ${reading("(s) => ({ draft: s.notes[0] })")}.addNode("sub", sub).addEdge("r", "sub").compile();`,
};

const sources = new Map([
  ...Object.entries(WRONG).map(([name, [source]]) => [name, source] as const),
  ...Object.entries(RIGHT),
]);
const project = new Project(Object.fromEntries([...sources].map(([name, source]) => [`${name}.ts`, HEAD + source])));
const problemsIn = (name: string) => problems.filter(({ file }) => file === project.path(`${name}.ts`));
let problems: readonly Problem[];

beforeAll(() => {
  ({ problems } = check({ project: project.folder }));
});

test.each(Object.keys(WRONG))("finds %s", (name) => {
  const [source, code, message, at] = WRONG[name]!;
  expect(problemsIn(name)).toMatchObject([{ code, message: expect.stringMatching(message), line: 3 }]);
  expect(source.slice(problemsIn(name)[0]!.column - 1).slice(0, at.length)).toBe(at);
});

test.each(Object.keys(RIGHT))("accepts %s", (name) => {
  expect(problemsIn(name)).toEqual([]);
});

test("tsc sees none of these mistakes", async () => {
  expect(await project.tsc("--noEmit")).toMatchObject({ code: 0, out: "" });
});

// The findings about the ways between nodes, and the reading of returns, each with programs that must not be reported.
import { check, type Problem } from "stepgraph/codegen";
import { beforeAll, describe, expect, test } from "vitest";
import { HEAD, Project } from "./project.js";

const PRELUDE = `${HEAD.replace("typed }", "typed, reducer, entrypoint, interrupt, MemoryCheckpointer, receive, sleep as rest, task, type Graph }")}
import { retry, traced, schema } from "library";
const shop = { ...state, items: lastValue<string[]>().default([]), notes: list<string>() }; type Shop = StateOf<typeof shop>;
const logged = <A extends unknown[], R>(fn: (...args: A) => R | Promise<R>) => async (...args: A) => { const result = await fn(...args); return result; };
const checkpointer = new MemoryCheckpointer();
const toWork = (item: string) => new Send("work", { item });
`;
const LIBRARY = `export function traced<F extends (...args: any[]) => any>(fn: F, options?: { name: string }): F;
export function retry<T>(attempt: () => Promise<T>): Promise<T>;
export const schema: { list(): { min(n: number): unknown } };`;

/** A builder with these nodes, which do nothing unless they are given code, and the edges "a b" or "a,b c". */
function graph(nodes: Record<string, string>, edges: string, rest = "", start = "new StateGraph(shop)") {
  const quote = (name: string) => (name === "START" || name === "END" ? name : `"${name}"`);
  const pairs = edges.split(";").map((edge) => edge.trim().split(" ") as [string, string]);
  const names = new Set([...Object.keys(nodes), ...pairs.flat().flatMap((name) => name.split(","))]);
  const added = [...names]
    .filter((name) => quote(name) !== name)
    .map((name) => `.addNode("${name}", ${nodes[name] ?? "noop"})`);
  const from = (name: string) => (name.includes(",") ? `[${name.split(",").map(quote)}]` : quote(name));
  return `${start}${added.join("")}${pairs.map(([a, b]) => `.addEdge(${from(a)}, ${quote(b)})`).join("")}${rest}.compile();`;
}
const route = (from: string, router: string) => `.addConditionalEdges("${from}", ${router})`;
const WORK = `noop, { input: typed<{ item: string }>() }`;
const fanOut = (router: string, nodes = {}, edges = "START plan; work write") =>
  graph({ work: WORK, ...nodes }, edges, route("plan", router));
const MAP = `(s) => s.items.map(toWork)`;
const ASK = `(_, { interrupt }) => void interrupt("ok?")`;
const DEFER = `noop, { defer: true }`;
const node = (fn: string) => graph({ a: fn, b: "noop" }, "START a");
const NAP = `(_, { sleep }) => { sleep("3d"); }`;
const SAVED = `{ name: "g", checkpointer }`;
const compiled = (source: string, options = SAVED) => source.replace(/compile\(\);$/, `compile(${options});`);
const alone = (fn: string) => graph({ a: fn }, "START a");
const timed = (otherwise: string, use: string) =>
  compiled(
    alone(
      `(_, { interrupt }) => { const ok = interrupt("ok?", { deadline: "2d", otherwise: ${otherwise} }); ${use} }, { answer: typed<boolean>() }`,
    ),
  );
const typo = `new Command({ goto: "b", update: { m: 1 } })`;

type Cases = Record<
  string,
  { wrong: Record<string, [source: string, message: RegExp]>; right: Record<string, string> }
>;

const CASES: Cases = {
  "unknown-key": {
    wrong: {
      "behind a wrapper": [node(`logged((): Command<"b"> => ${typo})`), /'a' writes 'm'/],
      "behind two wrappers": [node(`logged(logged((): Command<"b"> => ${typo}))`), /writes 'm'/],
      "behind a library's wrapper": [node(`traced((): Command<"b"> => ${typo}, { name: "a" })`), /writes 'm'/],
      "in a library's callback": [node(`() => retry(async (): Promise<Command<"b">> => ${typo})`), /writes 'm'/],
      "in a bound method": [
        `class Steps { a(_: number): Command<"b"> { return ${typo}; } } const steps = new Steps(); ${node("steps.a.bind(steps, 1)")}`,
        /writes 'm'/,
      ],
      "in a typed constant": [
        `const a: (s: Shop) => UpdateOf<typeof shop> = (s) => ({ n: s.n, m: 1 }); ${graph({ a: "a" }, "START a")}`,
        /writes 'm'/,
      ],
      "in a typed table": [
        `const nodes: Record<"a", () => Command<"b">> = { a: () => ${typo} }; const { a } = nodes; ${node("a")}`,
        /writes 'm'/,
      ],
      "in one of two functions": [
        node(`Date.now() ? (): Command<"b"> => new Command({ goto: "b" }) : (): Command<"b"> => ${typo}`),
        /writes 'm'/,
      ],
      "in a variable that is assigned later": [
        node(
          `(s): Command<"b"> => { let c: Command<"b"> = new Command({ goto: "b" }); if (s.n) c = ${typo}; return c; }`,
        ),
        /writes 'm'/,
      ],
      "in a factory's argument": [
        `const go = (update: object) => (): Command<"b"> => new Command({ goto: "b", update }); ${node("go({ m: 1 })")}`,
        /writes 'm'/,
      ],
    },
    right: {
      "a key that is deleted": graph(
        { a: `(): UpdateOf<typeof shop> => { const u: { n: number; m?: 1 } = { n: 1, m: 1 }; delete u.m; return u; }` },
        "START a",
      ),
      "a wrapper that picks from a result": `const count = <R extends { size: number }>(fn: () => R) => () => ({ n: fn().size }); ${graph({ a: "count(() => ({ size: 1 }))" }, "START a")}`,
      "a result that a test has ruled out": `const find = (s: Shop) => (s.n ? { n: 1 } : null); ${graph({ a: "(s) => find(s) ?? { n: 2 }" }, "START a")}`,
      "a library's result of another shape": graph(
        { a: `() => retry(async () => ({ size: 1 })).then(({ size }) => ({ n: size }))` },
        "START a",
      ),
    },
  },

  "wrong-type": {
    wrong: {
      "a router's payload behind a return type": [
        fanOut(`(): Send<"work">[] => [new Send("work", { iten: "x" })]`),
        /router of 'plan' sends the wrong payload to 'work'/,
      ],
      "a payload that is pushed": [
        fanOut(`() => { const all: Send<"work">[] = [toWork("")]; all.push(new Send("work", {})); return all; }`),
        /wrong payload/,
      ],
      "an update behind any": [graph({ a: `(): any => ({ notes: "one" })` }, "START a"), /wrong type for 'notes'/],
    },
    right: {
      "a literal that was widened": graph(
        { a: `(): any => ({ stage: "open", log: [{ stage: "open" }] })` },
        "START a",
        "",
        `new StateGraph({ stage: lastValue<"open" | "shut">(), log: list<{ stage: "open" }>() })`,
      ),
    },
  },

  "wrong-target": {
    wrong: {
      "a typo behind string": [
        graph({ publish: "noop" }, "START a", route("a", `(): string => "pubish"`)),
        /goes to 'pubish', which is not a node\. Did you mean 'publish'/,
      ],
      "a result that the path map misses": [
        graph({ b: "noop" }, "START a", route("a", `(s): string => (s.n ? "yes" : "no"), { yes: "b" }`)),
        /'no', which is not in its path map/,
      ],
      "a goto in a dynamic graph": [
        graph({ a: `() => new Command({ goto: "c" })` }, "START a", "", "StateGraph.dynamic(shop)"),
        /'c', which is not a node/,
      ],
      "a handoff from an invoked graph": [
        `const child = ${graph({ c: `() => new Command({ graph: Command.PARENT, goto: "x" })` }, "START c")} ${graph({ a: "async () => void (await child.invoke({}))" }, "START a")}`,
        /'a' goes to 'x'/,
      ],
    },
    right: {
      "a name that a test has ruled out": `const pick = (s: Shop) => (s.n ? "b" : "done"); ${graph({ b: "noop" }, "START a", route("a", `(s) => { const next = pick(s); return next === "done" ? END : next; }`))}`,
      "a name that a cast has ruled out": `const pick = (s: Shop) => (s.n ? "b" : "done"); ${graph({ b: "noop" }, "START a", route("a", `(s) => pick(s) as "b"`))}`,
    },
  },

  "unused-target": {
    wrong: {
      "a wrapped router": [
        graph({ b: "noop" }, "START a", route("a", `logged((): "b" | END => END)`)),
        /router of 'a' has 'b'/,
      ],
      "a router that is a typed constant": [
        `const next: (s: Shop) => "b" | END = () => END; ${graph({ b: "noop" }, "START a", route("a", "next"))}`,
        /has 'b'/,
      ],
      "a helper that is given its target": [
        `const go = (to: "b" | END): Command<"b" | END> => new Command({ goto: to }); ${node("() => go(END)")}`,
        /has 'b'/,
      ],
    },
    right: {
      "one wrapper around two routers": graph(
        { b: "noop", c: "noop" },
        "START a",
        route("a", `logged((): "b" => "b")`) + route("b", `logged((): "c" => "c")`),
      ),
      "a wrapper that adds a target": `const guarded = <R>(fn: () => R) => (s: Shop) => (s.n ? fn() : END); ${graph({ b: "noop" }, "START a", route("a", `guarded((): "b" => "b")`))}`,
      "a target that a callback assigns": graph(
        { b: "noop" },
        "START a",
        route("a", `(s): "b" | END => { let to: "b" | END = END; s.items.forEach(() => { to = "b"; }); return to; }`),
      ),
      "a target that is pushed": graph(
        { b: "noop", c: "noop" },
        "START a",
        route("a", `(s) => { const to: ("b" | "c")[] = ["b"]; if (s.n) to.push("c"); return to; }`),
      ),
      "a target that a pattern assigns": graph(
        { b: "noop" },
        "START a",
        route("a", `(s) => { let to: "b" | END = END; if (s.n) [to] = ["b"] as const; return to; }`),
      ),
      "a table that grows": `const to: Record<string, () => "b" | END> = { x: () => END }; to.y = () => "b"; ${graph({ b: "noop" }, "START a", route("a", "(s) => to[s.n]!()"))}`,
      "a method that is overridden": `class A { next(): "b" | END { return END; } } class B extends A { next() { return "b" as const; } } const a: A = new B(); ${graph({ b: "noop" }, "START a", route("a", "a.next.bind(a)"))}`,
      "a function that is replaced": `const hooks = { next: (): "b" | END => END }; hooks.next = () => "b"; ${graph({ b: "noop" }, "START a", route("a", "() => hooks.next()"))}`,
      "a promise with a fallback": `declare const asked: Promise<"b" | END>; ${graph({ b: "noop" }, "START a", route("a", `() => asked.catch((): "b" | END => END)`))}`,
      "a field that changes": `class Plan { to: "b" | END = END; next = () => this.to; } ${graph({ b: "noop" }, "START a", route("a", "new Plan().next"))}`,
      "a name that is put together": graph(
        { b: "noop" },
        "START a",
        route("a", `(s) => { let to = "x"; to += s.n; return to; }, { x0: "b" }`),
      ),
      "functions that all call each other": `${Array.from({ length: 12 }, (_, n, all = Array.from({ length: 12 })) => `function f${n}(s: Shop): "b" | END { ${all.map((_, m) => `if (s.n === ${m}) return f${m}(s);`).join("")} return ${n ? "END" : '"b"'}; }`).join("")} ${graph({ b: "noop" }, "START a", route("a", "f11"))}`,
      "a router that calls itself": `const next = (s: { n: number }): "b" | END => (s.n > 1 ? next({ n: s.n - 1 }) : s.n ? "b" : END); ${graph({ b: "noop" }, "START a", route("a", "next"))}`,
      "an end that an invoked graph hands over to": `const child = ${graph({ c: `() => new Command({ graph: Command.PARENT, goto: "b" })` }, "START c")} ${node(`async () => void (await child.invoke({})), { ends: ["b"] }`)}`,
    },
  },

  "never-written": {
    wrong: {
      "a read behind a wrapper": [graph({ a: "traced((s: Shop) => void s.notes)" }, "START a"), /reads 'notes'/],
    },
    right: {
      "an update that is filled in": graph(
        { a: `(s) => { const update: UpdateOf<typeof shop> = {}; update.notes = [...s.notes]; return update; }` },
        "START a",
      ),
      "a caller that knows only the graph's input and output": `const named: Graph<{ query?: string }, {}> = ${graph({ a: "(s) => void s.query" }, "START a", "", "new StateGraph({ query: lastValue<string>().optional() })")} named.invoke({ query: "" });`,
      "a wrapper that adds to a result": `const noted = (fn: () => UpdateOf<typeof shop>) => (s: Shop) => { const u = fn(); u.notes = [...s.notes]; return u; }; ${graph({ a: "noted(() => ({ n: 1 }))" }, "START a")}`,
      "a wrapper that spreads a result": `const timed = <R extends object>(fn: (s: Shop) => R) => (s: Shop) => ({ ...fn(s), n: 1 }); ${graph({ a: "timed((s) => ({ notes: [...s.notes] }))", b: "(s) => void s.notes" }, "START a; a b")}`,
    },
  },

  "returned-state": {
    wrong: {
      "a spread over a sum": [
        graph(
          { a: "(s) => ({ ...s, n: 1 })" },
          "START a",
          "",
          "new StateGraph({ ...state, cost: reducer((a: number, b: number) => a + b, () => 0) })",
        ),
        /'a' returns the whole state.*'cost'/,
      ],
    },
    right: {
      "a spread that sets the sum": graph(
        { a: "(s) => ({ ...s, cost: 1 })" },
        "START a",
        "",
        "new StateGraph({ cost: reducer((a: number, b: number) => a + b, () => 0) })",
      ),
    },
  },

  "endless-cycle": {
    wrong: {
      "a cycle with a timer of its own": [
        `const sleep = async (ms: number) => void ms; ${graph({ a: "() => sleep(1)" }, "START a; a a")}`,
        /through 'a'/,
      ],
      "a cycle that only looks for mail": [
        compiled(graph({ a: `() => void receive("stop", { deadline: 0 })` }, "START a; a a")),
        /through 'a'/,
      ],
    },
    right: {
      "an edge that a flag chooses": graph({}, "START a", `.addEdge("a", Date.now() ? "a" : END)`),
      "a cycle that sleeps": compiled(graph({ a: NAP }, "START a; a a")),
      "a cycle that waits for mail": compiled(graph({ a: `() => void receive("tick")` }, "START a; a a")),
    },
  },

  "empty-fan-out": {
    wrong: {
      "a map over the state": [fanOut(MAP), /router of 'plan' starts nothing.*without 'write'/],
      "a Command": [
        graph({ plan: "(s) => new Command({ goto: s.items.map(toWork) })", work: WORK }, "START plan; work write"),
        /Node 'plan' starts nothing/,
      ],
      "a loop": [
        fanOut(`(s) => { const all = []; for (const item of s.items) all.push(toWork(item)); return all; }`),
        /'write'/,
      ],
      "a counting loop": [
        fanOut(`(s) => { const all = []; for (let i = 0; i < s.items.length; i++) all.push(toWork("")); return all; }`),
        /'write'/,
      ],
      "pushes that all have a condition": [
        fanOut(`(s) => { const all = []; if (s.n) all.push(toWork("")); return all; }`),
        /'write'/,
      ],
      "a filter after the test": [
        fanOut(`(s) => (s.items.length === 0 ? END : s.items.filter(Boolean).map(toWork))`),
        /'write'/,
      ],
      "a count": [fanOut(`(s) => Array.from({ length: s.n }, () => toWork(""))`), /'write'/],
      "a filter over a constant": [fanOut(`(s) => ["x"].filter((x) => s.items.includes(x)).map(toWork)`), /'write'/],
      "a test of something else": [fanOut(`(s) => (s.n > 3 ? END : s.items.map(toWork))`), /'write'/],
      "a length that is only logged": [fanOut(MAP, { plan: "(s) => ({ n: s.items.length })" }), /'write'/],
      "a deferred node that only the workers start": [fanOut(MAP, { write: DEFER }), /'write'/],
      "a join": [fanOut(MAP, {}, "START plan; START other; work,other write"), /'write'/],
      "a loop that may end after the workers": [
        graph(
          { work: WORK },
          "START plan; work write",
          route("plan", MAP) + route("write", `(s) => (s.n ? "plan" : END)`),
        ),
        /'write'/,
      ],
    },
    right: {
      "a test of the length": fanOut(`(s) => (s.items.length > 0 ? s.items.map(toWork) : END)`),
      "an early return": fanOut(`({ items }) => { if (!items.length) return END; return items.map(toWork); }`),
      "a test of the result": fanOut(`(s) => { const all = s.items.map(toWork); return all.length ? all : END; }`),
      "a test in a helper": `const isDone = (s: Shop) => s.items.length === 0; ${fanOut(`(s) => (isDone(s) ? END : s.items.map(toWork))`)}`,
      "a test with some": fanOut(`(s) => (s.items.some(Boolean) ? s.items.filter(Boolean).map(toWork) : END)`),
      "a test of the count": fanOut(`(s) => (s.n > 0 ? Array.from({ length: s.n }, () => toWork("")) : END)`),
      "a way round the workers": fanOut(`(s) => (s.n ? s.items.map(toWork) : "write")`),
      "a node that throws on an empty list": fanOut(MAP, { plan: `(s) => { if (!s.items[0]) throw new Error(); }` }),
      "an earlier router's test": graph(
        { work: WORK, plan: "noop" },
        "START load; work write",
        route("load", `(s) => (s.items.length ? "plan" : END)`) + route("plan", MAP),
      ),
      "a constant list": `const ALL = ["x", "y"]; ${fanOut("() => ALL.map(toWork)")}`,
      "a constant table": `const ALL = { x: 1 }; ${fanOut("() => Object.keys(ALL).map(toWork)")}`,
      "a constant count": fanOut(`() => Array.from({ length: 3 }, () => toWork(""))`),
      "a list with one sure item": fanOut(`(s) => [toWork(""), ...s.items.map(toWork)]`),
      "a list that a node fills": fanOut(MAP, { plan: `() => ({ items: ["x"] })` }),
      "a schema with a least length": `const plan = { items: schema.list().min(1) }; ${fanOut(MAP)}`,
      "an assertion": `declare function assert(value: unknown): void; ${fanOut("(s) => { assert(s.items.length); return s.items.map(toWork); }")}`,
      "a test of the first item": fanOut(
        `(s) => { const [first] = s.items; return first ? s.items.map(toWork) : END; }`,
      ),
      "a test of what a node writes": fanOut(MAP, {
        plan: `() => { const found: string[] = JSON.parse(""); if (!found.length) throw new Error(); return { items: found }; }`,
      }),
      "one of two constant lists": fanOut(`(s) => (s.n ? ["x"] : ["y", "z"]).map(toWork)`),
      "a list with an item added": fanOut(`(s) => s.items.concat("x").map(toWork)`),
      "an enum": `enum Kind { A = "a" } ${fanOut("() => Object.values(Kind).map(toWork)")}`,
      "a split": fanOut(`(s) => String(s.n).split(",").map(toWork)`),
      "nothing after the workers": fanOut(MAP, {}, "START plan; work END"),
      "a second stage for each item": graph(
        {
          work: `({ item }) => new Command({ goto: new Send("save", { item }) }), { input: typed<{ item: string }>() }`,
          save: WORK,
        },
        "START plan",
        route("plan", MAP),
      ),
      "an edge to a deferred node beside it": fanOut(MAP, { write: DEFER }, "START plan; plan write; work write"),
      "another branch that starts the same node": fanOut(
        MAP,
        { write: DEFER },
        "START plan; START b; b write; work write",
      ),
      "an agent's loop": fanOut(MAP, {}, "START plan; work trim; trim plan"),
    },
  },

  "double-start": {
    wrong: {
      "two branches": [
        graph({}, "START a; START b; a merge; b c; c merge; merge last"),
        /'merge' runs twice.*part at START.*'a' starts it, and 'c' starts it again/,
      ],
      "a short cut": [graph({}, "START a; a b; a c; b c"), /'c' runs twice/],
      "a router's list": [graph({}, "START p; a merge; b c; c merge", route("p", `() => ["a", "b"]`)), /'merge'/],
      "a branch that is sometimes longer": [
        graph({}, "START a; START b; a merge; c merge", route("b", `(s) => (s.n ? "c" : "merge")`)),
        /'merge'/,
      ],
      "a branch that polls": [
        graph({}, "START a; START b; a merge", route("b", `(s) => (s.n ? "b" : "merge")`)),
        /'merge'/,
      ],
      "an edge beside a fan-out": [fanOut(MAP, {}, "START plan; plan write; work write"), /'write' runs twice/],
      "branches within a loop": [
        graph({}, "START p; p a; p b; a merge; b c; c merge", route("merge", `(s) => (s.n ? "p" : END)`)),
        /'merge'/,
      ],
    },
    right: {
      "even branches": graph({}, "START a; START b; a merge; b merge"),
      "a join": graph({}, "START a; START b; b c; a,c merge"),
      "a deferred node": graph({ merge: DEFER }, "START a; START b; a merge; b c; c merge"),
      "a join that evens the branches out": graph({}, "START x; START y; START w; x x2; w w2; x2 m; y,w2 m"),
      "ways of which one is taken": graph({}, "START p; a merge; b c; c merge", route("p", `(s) => (s.n ? "a" : "b")`)),
      "a list that gets one of two": graph(
        {},
        "START p; a merge; b c; c merge",
        route("p", `(s) => { const to: ("a" | "b")[] = []; if (s.n) to.push("a"); else to.push("b"); return to; }`),
      ),
      "statements on either side of a return": `export function create(quick: boolean) { const g = StateGraph.dynamic(shop).addNodes({ a: noop, b: noop, c: noop }).addEdge(START, "a"); if (quick) { g.addEdge("a", "c"); return g.compile(); } g.addEdge("a", "b").addEdge("b", "c"); return g.compile(); }`,
      "a list of one choice": graph({}, "START p; a merge; b c; c merge", route("p", `(s) => [s.n ? "a" : "b"]`)),
      "routers that may exclude each other": graph(
        {},
        "START p; a merge; b c; c merge",
        route("p", `(s) => (s.n ? "a" : END)`) + route("p", `(s) => (s.n ? END : "b")`),
      ),
      "a flag that chooses the edge": graph({}, "START p; b merge", `.addEdge("p", Date.now() ? "b" : "merge")`),
      "even branches within a loop": graph({}, "START p; p a; p b; a m; b m", route("m", `(s) => (s.n ? "p" : END)`)),
      "a loop after the branches": graph(
        {},
        "START a; START b; a m; b m; fix m",
        route("m", `(s) => (s.n ? "fix" : END)`),
      ),
      "a side branch of a loop": graph({}, "START z; START a; a log; a b", route("b", `(s) => (s.n ? "a" : END)`)),
      "Sends from two steps": graph(
        { work: WORK },
        "START a; a b",
        route("a", `() => toWork("a")`) + route("b", `() => toWork("b")`),
      ),
    },
  },

  "defeated-goto": {
    wrong: {
      "a goto to END": [
        graph({ a: `(s) => new Command({ goto: s.n ? END : undefined })` }, "START a; a b"),
        /'a' goes to END, but its plain edge starts 'b'/,
      ],
      "a choice that has the edge's target": [
        graph({ a: `(s) => new Command({ goto: s.n ? "b" : "c" })`, c: "noop" }, "START a; a b"),
        /goes to 'c', but its plain edge starts 'b'/,
      ],
      "a node's only goto": [
        graph({ a: `() => new Command({ goto: "c" })`, c: "noop" }, "START a; a b"),
        /goes to 'c'/,
      ],
      "an edge as the default": [
        graph({ a: `(s) => (s.n ? new Command({ goto: "c" }) : { n: 1 })` }, "START a; a b; b c"),
        /goes to 'c'/,
      ],
      "a subgraph's handoff": [
        `const sub = ${graph({ u: `(s) => (s.n ? new Command({ graph: Command.PARENT, goto: "c" }) : undefined)` }, "START u")} ${graph({ a: "sub", c: "noop" }, "START a; a b")}`,
        /goes to 'c'/,
      ],
    },
    right: {
      "an edge to END": graph({ a: `(s) => new Command({ goto: s.n ? "b" : END })`, b: "noop" }, "START a; a END"),
      "a goto that always adds a branch": graph(
        { a: `(s) => new Command({ goto: s.n ? "b" : "c" })`, b: "noop", c: "noop" },
        "START a; a log",
      ),
      "a Command that only writes": graph({ a: `() => new Command({ update: { n: 1 } })` }, "START a; a b"),
      "an edge to a deferred node": graph(
        { a: `(s) => new Command({ goto: s.n ? "b" : END })`, b: "noop", last: DEFER },
        "START a; a last",
      ),
      "the goto of onError": graph({ a: `noop, { onError: () => new Command({ goto: END }) }` }, "START a; a b"),
      "a Send beside an edge": graph(
        { a: `(s) => (s.n ? new Command({ goto: toWork("") }) : undefined)`, work: WORK },
        "START a; a b",
      ),
    },
  },

  "blocking-wait": {
    wrong: {
      "a question": [
        graph({ ask: ASK }, "START ask; START a; a b; ask,b last"),
        /'ask' waits in the same step as 'a', so 'b' cannot start/,
      ],
      "a sleep": [compiled(graph({ nap: NAP }, "START nap; START a; a b")), /'nap' waits in the same step as 'a'/],
      "the free interrupt in a helper": [
        `const confirm = () => interrupt("ok?"); ${graph({ ask: "logged(() => void confirm())" }, "START p; p ask; p a; a b")}`,
        /'b' cannot start/,
      ],
      "a subgraph that asks, later in its branch": [
        `const sub = ${graph({ u: ASK }, "START u")} ${graph({ ask: "sub" }, "START x; x ask; START a; a b; b c")}`,
        /same step as 'b', so 'c'/,
      ],
    },
    right: {
      "a branch of one step": graph({ ask: ASK }, "START ask; START a; ask,a last"),
      "branches that meet next": graph({ ask: ASK }, "START ask; START a; ask last; a last"),
      "a branch that is over by then": graph({ ask: ASK }, "START x; x ask; START a; a b; ask,b last"),
      "a deferred wait": graph({ ask: `${ASK}, { defer: true }` }, "START ask; START a; a b"),
      "two waits": graph({ ask: ASK, a: ASK }, "START ask; START a; a b; ask c"),
      "ways of which one is taken": graph({ ask: ASK }, "START p; a b", route("p", `(s) => (s.n ? "ask" : "a")`)),
      "a timer": `const sleep = async (ms: number) => void ms; ${graph({ x: "() => sleep(1)" }, "START x; START a; a b")}`,
    },
  },

  "cannot-wait": {
    wrong: {
      "a sleep": [alone(NAP), /^Node 'a' calls sleep, so the graph needs a checkpointer and a name\./],
      "a sleep with no name": [
        compiled(alone(NAP), "{ checkpointer }"),
        /calls sleep, so the graph needs a name beside/,
      ],
      "a sleep with only a name": [compiled(alone(NAP), `{ name: "g" }`), /needs a checkpointer\./],
      "a sleep that nothing stores": [compiled(alone(NAP), `{ checkpointer: "none" }`), /cannot be "none"/],
      "a deadline": [
        compiled(alone(`() => void interrupt("ok?", { deadline: "2d", otherwise: null })`), "{ checkpointer }"),
        /'a' calls interrupt with a deadline, so the graph needs a name/,
      ],
      "options in a constant": [`const options = { checkpointer }; ${compiled(alone(NAP), "options")}`, /needs a name/],
      "a router that looks for mail": [
        graph({}, "START a", route("a", `() => (receive("stop", { deadline: 0 }) ? END : "a")`)),
        /The router of 'a' calls receive/,
      ],
      "an error handler": [alone(`noop, { onError: () => { rest(1); } }`), /'a' calls sleep/],
      "the free sleep in a task": [
        `const pause = task("pause", () => { rest("1h"); }); ${alone("async () => { await pause(); }")}`,
        /'a' calls sleep/,
      ],
      "a subgraph, at its parent": [
        `const sub = ${graph({ u: NAP }, "START u")} ${compiled(alone("sub"), "{ checkpointer }")}`,
        /'a' calls sleep, so the graph needs a name/,
      ],
      "a graph that a node invokes": [
        `const sub = ${graph({ u: NAP }, "START u")} ${alone("async (_, { invoke }) => void (await invoke(sub, {}))")}`,
        /'a' calls sleep/,
      ],
      "an entrypoint": [`entrypoint({ name: "e" }, (_: null, { sleep }) => sleep(5));`, /The entrypoint calls sleep/],
    },
    right: {
      "a checkpointer and a name": compiled(alone(NAP)),
      "a checkpointer that a flag chooses": compiled(
        alone(NAP),
        `{ name: "g", checkpointer: Date.now() ? checkpointer : undefined }`,
      ),
      "options of unknown type": `declare const options: any; ${compiled(alone(NAP), "options")}`,
      "a question with no deadline": compiled(alone(ASK), "{ checkpointer }"),
      "a timer of its own": `const sleep = async (ms: number) => void ms; ${alone("() => sleep(1)")}`,
      "a graph that says it is a subgraph": compiled(alone(NAP), `{ checkpointer: "inherit" }`),
      "a subgraph of a graph that can wait": `const sub = ${graph({ u: NAP }, "START u")} ${compiled(alone("sub"))}`,
      "a graph that waits on a thread of its own": `const other = ${compiled(graph({ u: NAP }, "START u"))} ${alone(`async () => void (await other.invoke({}, { threadId: "t" }))`)}`,
      "an entrypoint that a node invokes": `const sub = entrypoint({ name: "e" }, (n: number) => { rest(n); }); ${compiled(alone("async () => void (await sub.invoke(1))"))}`,
    },
  },

  "unhandled-timeout": {
    wrong: {
      "a test of the result's truth": [
        timed(`"late"`, "if (ok) return { n: 1 };"),
        /returns "late", which counts as true/,
      ],
      "a negation": [timed(`"late"`, "if (!ok) throw new Error();"), /counts as true/],
      "a choice": [timed("{ late: true }", "return { n: ok ? 1 : 0 };"), /counts as true/],
      "the call as a condition": [
        compiled(
          alone(`() => { if (Date.now() && (interrupt("ok?", { deadline: 5, otherwise: "late" }))) return { n: 1 }; }`),
        ),
        /counts as true/,
      ],
    },
    right: {
      "a comparison first": timed(`"late"`, `if (ok === "late") return; if (ok) return { n: 1 };`),
      "a test of its type": timed(`"late"`, `if (typeof ok === "boolean" && ok) return { n: 1 };`),
      "a helper that tells": timed(
        `"late"`,
        `const isLate = (v: unknown) => v === "late"; if (!isLate(ok) && ok) return { n: 1 };`,
      ),
      "a timeout that says no": timed("false", "if (ok) return { n: 1 };"),
      "a timeout that says yes": timed("true", "if (ok) return { n: 1 };"),
      "a timeout of null": timed("null", "if (ok) return { n: 1 };"),
    },
  },
};

const toFile = (code: string, name: string, isWrong: boolean) => `${code}/${isWrong ? "wrong" : "right"} ${name}.ts`;
const project = new Project({
  "node_modules/library/package.json": { types: "index.d.ts" },
  "node_modules/library/index.d.ts": LIBRARY,
  ...Object.fromEntries(
    Object.entries(CASES).flatMap(([code, { wrong, right }]) => [
      ...Object.entries(wrong).map(([name, [source]]) => [toFile(code, name, true), PRELUDE + source]),
      ...Object.entries(right).map(([name, source]) => [toFile(code, name, false), PRELUDE + source]),
    ]),
  ),
});
const listProblems = (name: string) => problems.filter(({ file }) => file === project.path(name));
let problems: readonly Problem[];

beforeAll(() => {
  ({ problems } = check({ project: project.folder }));
});

describe.each(Object.entries(CASES))("%s", (code, { wrong, right }) => {
  test.each(Object.entries(wrong))("finds %s, and nothing else", (name, [, message]) => {
    expect(listProblems(toFile(code, name, true))).toMatchObject([{ code, message: expect.stringMatching(message) }]);
  });

  test.each(Object.keys(right))("accepts %s", (name) => {
    expect(listProblems(toFile(code, name, false))).toEqual([]);
  });
});

test("tsc sees none of these mistakes", async () => {
  expect(await project.tsc("--noEmit")).toMatchObject({ code: 0, out: "" });
});

test("a comment silences one finding, and is reported if it silences none", () => {
  const router = (comment: string, after = "") =>
    `${HEAD}new StateGraph(state).addNodes({ a: noop, b: noop }).addEdge(START, "a").addEdge("a", "b")\n${comment}\n.addConditionalEdges("b", (): "a" | END => END)${after}\n.compile();`;
  const silenced = new Project({
    "above.ts": router("// stepgraph-ignore unused-target: kept for the next release\n// and the one after"),
    "beside.ts": router("", " /* stepgraph-ignore unused-target */"),
    "other code.ts": router("// stepgraph-ignore double-start"),
    "no code.ts": router("// stepgraph-ignore"),
    "typo.ts": router("// stepgraph-ignore unused-targt"),
    "text.ts": `${router("")}\nexport const text = \`\n// stepgraph-ignore unused-target\n\`;`,
  });
  const found = check({ project: silenced.folder }).problems;
  expect(silenced.brief(found)).toEqual([
    "no code.ts:4 unused-ignore",
    "no code.ts:5 unused-target",
    "other code.ts:4 unused-ignore",
    "other code.ts:5 unused-target",
    "text.ts:5 unused-target",
    "typo.ts:4 unused-ignore",
    "typo.ts:5 unused-target",
  ]);
  expect(found[5]!.message).toContain("Did you mean 'unused-target'");
});

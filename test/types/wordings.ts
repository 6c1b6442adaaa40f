// The same few mistakes in every way that users write a node, each beside the right program.

const RESULTS = [
  ['{ count: 1, report: "" }', '{ count: 1, reprot: "" }', "writes 'reprot', which is not a state key"],
  ["{ count: 1 }", '{ count: "1" }', "writes the wrong type for 'count'"],
  [
    "new Command({ update: { count: 1 } })",
    "new Command({ update: { count: 1, left: 1 } })",
    "writes 'left', which is managed",
  ],
  ['new Command({ update: [["count", 1]] })', 'new Command({ update: [["cuont", 1]] })', "writes 'cuont'"],
  [
    '[{ count: 1 }, new Command({ goto: "plan" })]',
    '[{ count: 1 }, new Command({ goto: "paln" })]',
    "goes to 'paln', which is not a node",
  ],
  [
    'new Command({ goto: new Send("worker", { url: "" }) })',
    'new Command({ goto: new Send("worker", { url: 1 }) })',
    "sends the wrong payload to 'worker'",
  ],
  ["{ count: 2 }", '"text"', "writes something that is not an object of keys"],
] as const;

const BODIES = [
  (result: string) => `(s: State) => (${result})`,
  (result: string) => `async (s: State) => (${result})`,
  (result: string) =>
    `async function (s: State) { if (s.count) return; if (s.topic) return { count: 0 }; return ${result}; }`,
];

const CALLS = [
  (node: string) => `addNode("n", ${node})`,
  (node: string) => `addNodes({ n: ${node} })`,
  (node: string) => `addSequence({ n: ${node}, after: () => {} })`,
];

let count = 0;

function program(call: (node: string) => string, body: string, inline: boolean, expectation?: string): string {
  const name = `node${count++}`;
  const node = inline ? body.replace(": State", "") : name;
  return [
    inline ? "" : `const ${name} = ${body};`,
    expectation ? `// @ts-expect-error ${expectation}` : "",
    `base.${call(node)}.addEdge("plan", "n").compile();`,
  ].join("\n");
}

const programs = RESULTS.flatMap(([right, wrong, expectation]) =>
  BODIES.flatMap((body) =>
    CALLS.flatMap((call) =>
      [true, false].flatMap((inline) => [
        program(call, body(right), inline),
        program(call, body(wrong), inline, expectation),
      ]),
    ),
  ),
);

export const wordings = `
import { Command, END, Send, StateGraph } from "stepgraph";
import { z } from "zod";
import { needy, noop, one, saved, type State, sending, write } from "./shared.js";
const base = sending.addConditionalEdges("plan", () => new Send("worker", { url: "" }));
${programs.join("\n")}

// @ts-expect-error Node 'publish' needs 'report'
needy.addNode("w", (s) => (s.count ? { report: "" } : {})).addEdge("plan", "w").addEdge("w", "publish").compile();
// @ts-expect-error Node 'publish' needs 'report'
needy.addNode("w", (s) => ({ report: s.report })).addEdge("plan", "w").addEdge("w", "publish").compile();
// @ts-expect-error Node 'publish' needs 'report'
needy.addNode("w", write).addEdge("plan", "w").addEdge("plan", "publish").compile();
// @ts-expect-error Node 'publish' needs 'report'
needy.addNode("w", write, { onError: () => new Command({ goto: "publish" }) }).addEdge("plan", "w").addEdge("w", "publish").compile();
// @ts-expect-error Node 'publish' needs 'report'
needy.addNode("w", noop).addEdge("plan", "w").addEdge(["plan", "w"], "publish").compile();
// @ts-expect-error Node 'publish' needs 'report'
needy.addNode("w", (s) => ({ ...(s.count > 0 && { report: "" }) })).addEdge("plan", "w").addEdge("w", "publish").compile();
// @ts-expect-error The node needs 'reprot', which is not a state key (did you mean 'report'?)
one.addNode("n", noop, { needs: ["reprot"] });
// @ts-expect-error The router can return undefined
one.addConditionalEdges("plan", (s) => s.report);
// @ts-expect-error The router can return undefined
one.addConditionalEdges("plan", () => {});
// @ts-expect-error A router cannot return a Command
one.addConditionalEdges("plan", () => new Command({ goto: END }));
// @ts-expect-error writes 'reprot'
one.setNodeDefaults({ onError: (_, s) => ({ reprot: s.topic }) });
one.addNodes({
  good: noop,
  // @ts-expect-error Node 'bad' writes 'reprot'
  bad: (s) => ({ reprot: s.topic }),
});
// @ts-expect-error the options need a threadId
saved.invoke({}, { threadId: undefined });
// @ts-expect-error For Zod, pass its .shape
new StateGraph(z.object({ topic: z.string() }));
const writing = one.addNode("w", write).addEdge("plan", "w").compile();
// @ts-expect-error both write 'report'
one.addNodes({ x: writing, y: writing }).addEdge("plan", "x").addEdge("plan", "y").compile();
// @ts-expect-error 'x' cannot be reached
one.addNode("x", noop).addConditionalEdges("plan", () => END).compile();
// @ts-expect-error Node 'n' writes 'reprot'
one.addNode("n", noop, { onError: () => ({ reprot: "" }) });
// @ts-expect-error Node 'n' returns resume
one.addNode("n", () => new Command({ resume: 1 }));
// @ts-expect-error The routes are stale: run stepgraph codegen
one.addConditionalEdges("plan", () => END).compile({ routes: {} });
one.addConditionalEdges("plan", () => END).compile({ routes: { plan: { branch: ["__end__"] } } });
`;

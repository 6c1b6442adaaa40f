// A script says what a model answers in a conversation, whatever it is sent, and how the user meets its questions.
import fc from "fast-check";

export type Provider = "anthropic" | "openai" | "google";

export type Block =
  | { type: "text" | "reasoning"; text: string }
  | { type: "call"; id: string; name: string; input: object }
  /** A tool that the provider runs. One that is `open` has its result at the start of the next answer. */
  | { type: "hosted"; id: string; open: boolean }
  | { type: "hosted-result"; id: string };

export interface Script {
  /** For each message of the user, the model's answers. Only the last has no call. */
  turns: Block[][][];
  /** The answers to approvals and the results of the client's tool, taken in turn. */
  verdicts: { approved: boolean; reason?: string }[];
  /** Which of the optional settings are on. */
  settings: { repair: boolean; prepare: boolean };
}

const CALLS: [name: string, input: object][] = [
  ["add", { a: 1, b: 2 }],
  ["add", { a: 5 }],
  ["add", { a: 1, b: 2, unknown: true }],
  ["add", { a: "one" }],
  ["ADD", { a: 3 }],
  ["nothing", {}],
  ["book", { day: "2020-01-01" }],
  ["count", {}],
  ["broken", {}],
  ["hidden", {}],
  ["pay", { euros: 5 }],
  ["pay", { euros: 500 }],
  ["locate", {}],
  ["locate", { exact: "yes" }],
  ["lookup", { word: "graph" }],
  ["lookup", { word: "missing" }],
];

const answer = fc.record({
  reasoning: fc.boolean(),
  text: fc.boolean(),
  hosted: fc.constantFrom("none", "none", "closed", "open"),
  calls: fc.array(fc.constantFrom(...CALLS), { maxLength: 3 }),
});

export const scripts: fc.Arbitrary<Script> = fc
  .record({
    turns: fc.array(fc.array(answer, { maxLength: 3 }), { minLength: 1, maxLength: 2 }),
    verdicts: fc.array(
      fc.constantFrom({ approved: true }, { approved: false }, { approved: false, reason: "Too much" }),
      { minLength: 3, maxLength: 3 },
    ),
    settings: fc.record({ repair: fc.boolean(), prepare: fc.boolean() }),
  })
  .map(({ turns, ...rest }) => {
    let count = 0;
    const toTurn = (answers: (typeof turns)[number]): Block[][] => {
      let due: Block[] = [];
      const rounds = answers
        .filter(({ calls, hosted }) => calls.length > 0 || hosted === "open")
        .map(({ reasoning, text, hosted, calls }) => {
          const [blocks, id] = [[...due], `hosted_${++count}`];
          due = hosted === "open" ? [{ type: "hosted-result", id }] : [];
          if (reasoning) blocks.push({ type: "reasoning", text: `Thought ${count}` });
          if (text) blocks.push({ type: "text", text: `Text ${count}` });
          if (hosted !== "none") blocks.push({ type: "hosted", id, open: hosted === "open" });
          // The provider pauses its own turn, so nothing follows an open call.
          if (hosted !== "open")
            for (const [name, input] of calls) blocks.push({ type: "call", id: `call_${++count}`, name, input });
          return blocks;
        });
      return [...rounds, [...due, { type: "text", text: `Final ${++count}` }]];
    };
    return { turns: turns.map(toTurn), ...rest };
  });

/** One script with every kind of call, so that no seed can miss one. */
export const EVERY_CALL: Script = {
  turns: [
    [
      [
        { type: "reasoning", text: "Thought" },
        { type: "hosted", id: "hosted_0", open: true },
      ],
      [
        { type: "hosted-result", id: "hosted_0" },
        ...CALLS.map(([name, input], index): Block => ({ type: "call", id: `call_${index}`, name, input })),
      ],
      [{ type: "text", text: "Final" }],
    ],
  ],
  verdicts: [{ approved: true }],
  settings: { repair: true, prepare: true },
};

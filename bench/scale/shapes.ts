// Ordinary programs in which two things grow together, or whose values cannot be frozen.
import {
  type ClassCodec,
  Command,
  type Done,
  END,
  entrypoint,
  lastValue,
  list,
  MemoryCheckpointer,
  type Paused,
  reducer,
  Send,
  START,
  StateGraph,
  task,
  typed,
} from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { check, message, range } from "../steps/workload.js";
import { JOBS, type Job } from "./jobs.js";

class Money {
  constructor(readonly cents: number) {}
}

const money: ClassCodec<Money, number> = {
  name: "Money",
  type: Money,
  encode: ({ cents }) => cents,
  decode: (cents) => new Money(cents),
};

const thread = { threadId: "t", recursionLimit: Infinity };
const stored = () => new MemoryCheckpointer({ codecs: [money] });
const createText = (length: number) => Buffer.alloc(length, "text ").toString();

/** A Send for each index, which carries the whole state. */
function sendState(count: number, shared: unknown) {
  const graph = new StateGraph({
    shared: lastValue<unknown>(),
    index: lastValue<number>().optional(),
    out: list<number>(),
  })
    .addNode("work", async ({ index = 0 }) => ({ out: [index] }))
    .addConditionalEdges(START, (s) => range(count).map((index) => new Send("work", { ...s, index })))
    .compile({ checkpointer: stored() });
  return async () => check((await graph.invoke({ shared }, thread)).values.out.length, count);
}

const chat =
  (createExtra: (turn: number) => unknown): Job =>
  (turns) => {
    const createItem = (role: string, index: number) => ({ ...message(role, index), extra: createExtra(index) });
    const graph = new StateGraph({ messages: list<ReturnType<typeof createItem>>() })
      .addNode("reply", async (s) => ({ messages: [createItem("assistant", s.messages.length)] }))
      .addEdge(START, "reply")
      .compile({ checkpointer: stored() });
    return async () => {
      for (const turn of range(turns))
        check(
          (await graph.invoke({ messages: [createItem("user", turn)] }, thread)).values.messages.length,
          2 * turn + 2,
        );
    };
  };

/** Answers a thread's questions, one with each call. */
async function answerInTurn(
  graph: { invoke(input: never, options: typeof thread): Promise<Done | Paused> },
  input: unknown,
) {
  let [run, answers] = [await graph.invoke(input as never, thread), 0];
  for (; run.status === "paused"; answers++)
    run = await graph.invoke(new Command({ resume: { [run.interrupts[0]!.id]: 1 } }) as never, thread);
  return answers;
}

/** Each shape with its large size. It is also timed at a tenth of that. */
const SHAPES: Record<string, [size: number, job: Job]> = {
  "Sends of a state with as many dated rows": [
    2_000,
    (rows) =>
      sendState(
        rows,
        range(rows).map((id) => ({ id, name: `row ${id}`, at: new Date(id) })),
      ),
  ],
  "Sends of a state with 20 kB of Buffer for each": [200, (sends) => sendState(sends, Buffer.alloc(sends * 20_000, 7))],
  "task calls that take the conversation, then resumed": [
    400,
    async (calls) => {
      const model = task("model", (messages: readonly object[]) => message("assistant", messages.length));
      const agent = entrypoint({ name: "agent", checkpointer: stored() }, async (_: number, { interrupt }) => {
        let messages: object[] = [];
        while (messages.length < calls) messages = [...messages, await model(messages)];
        return interrupt("Send?") && messages.length;
      });
      await agent.invoke(0, thread);
      return async () => check((await agent.invoke(new Command({ resume: true }), thread)).values, calls);
    },
  ],
  "task calls that share 1 kB of text for each": [
    1_000,
    (calls) => {
      const read = task("read", (text: string, index: number) => text.charCodeAt(index));
      const flow = entrypoint({ name: "flow", checkpointer: stored() }, (text: string) =>
        Promise.all(range(calls).map((index) => read(text, index))),
      );
      const text = createText(calls * 1_000);
      return async () => check((await flow.invoke(text, thread)).values?.length, calls);
    },
  ],
  "Sends whose task calls share 1 kB of text for each": [
    1_000,
    (sends) => {
      const read = task("read", (text: string, index: number) => text.charCodeAt(index));
      const graph = new StateGraph({ text: lastValue<string>(), out: list<number>() })
        .addNode("work", async ({ text, index }) => ({ out: [await read(text, index)] }), {
          input: typed<{ text: string; index: number }>(),
        })
        .addConditionalEdges(START, ({ text }) => range(sends).map((index) => new Send("work", { text, index })))
        .compile({ checkpointer: stored() });
      const text = createText(sends * 1_000);
      return async () => check((await graph.invoke({ text }, thread)).values.out.length, sends);
    },
  ],
  "questions of a loop, answered one by one": [
    1_000,
    (questions) => {
      const graph = new StateGraph({ answers: list<number>() })
        .addNode("ask", (s, { interrupt }) => ({ answers: [Number(interrupt(s.answers.length))] }))
        .addEdge(START, "ask")
        .addConditionalEdges("ask", (s) => (s.answers.length < questions ? "ask" : END))
        .compile({ checkpointer: stored() });
      return async () => check(await answerInTurn(graph, {}), questions);
    },
  ],
  "questions of as many Sends, answered one by one": [
    1_000,
    (questions) => {
      const graph = new StateGraph({ answers: list<number>() })
        .addNode("ask", (n, { interrupt }) => ({ answers: [Number(interrupt(n))] }), { input: typed<number>() })
        .addConditionalEdges(START, () => range(questions).map((n) => new Send("ask", n)))
        .compile({ checkpointer: stored() });
      return async () => check(await answerInTurn(graph, {}), questions);
    },
  ],
  "questions that each show as many rows, answered at once": [
    1_000,
    (questions) => {
      const graph = new StateGraph({ rows: lastValue<object[]>(), answers: list<number>() })
        .addNode("ask", (shown, { interrupt }) => ({ answers: [Number(interrupt(shown))] }), { input: typed<object>() })
        .addConditionalEdges(START, ({ rows }) => range(questions).map((n) => new Send("ask", { rows, n })))
        .compile({ checkpointer: stored() });
      const rows = range(questions).map((id) => ({ id, text: createText(200) }));
      return async () => {
        const run = await graph.invoke({ rows }, thread);
        const resume = Object.fromEntries(run.status === "paused" ? run.interrupts.map(({ id }) => [id, 1]) : []);
        check((await graph.invoke(new Command({ resume }), thread)).values.answers.length, questions);
      };
    },
  ],
  "questions of one node, answered one by one": [
    1_000,
    (questions) => {
      const flow = entrypoint({ name: "flow", checkpointer: stored() }, (_: number, { interrupt }) =>
        range(questions).map((n) => interrupt(n)),
      );
      return async () => check(await answerInTurn(flow, 0), questions);
    },
  ],
  "chat turns": [1_000, chat(() => null)],
  "chat turns whose items hold a Date": [1_000, chat((turn) => new Date(turn))],
  "chat turns whose items hold an instance": [1_000, chat((turn) => new Money(turn))],
  "chat turns whose items hold bytes": [1_000, chat((turn) => Buffer.alloc(1_000, turn))],
  "steps that each add a key to a record": [
    3_000,
    (steps) => {
      const graph = new StateGraph({
        n: lastValue<number>().default(0),
        seen: reducer(
          (all: Record<string, number>, more: Record<string, number>) => ({ ...all, ...more }),
          () => ({}),
        ),
      })
        .addNode("add", async ({ n }) => ({ n: n + 1, seen: { [`key ${n}`]: n } }))
        .addEdge(START, "add")
        .addConditionalEdges("add", (s) => (s.n < steps ? "add" : END))
        .compile({ checkpointer: stored() });
      return async () => check(Object.keys((await graph.invoke({}, thread)).values.seen).length, steps);
    },
  ],
  "threads that each keep a slice of 1 MB of text": [
    400,
    (threads) => {
      const graph = new StateGraph({ snippet: lastValue<string>().optional() })
        .addNode("read", async () => ({ snippet: createText(1e6).slice(0, 200) }))
        .addEdge(START, "read")
        .compile({ checkpointer: new SqliteCheckpointer(":memory:") });
      return async () => {
        for (const n of range(threads))
          check((await graph.invoke({}, { threadId: `${n}` })).values.snippet?.length, 200);
      };
    },
  ],
};

export const ALL_JOBS = { ...JOBS, ...SHAPES };

// A process for the tests to race, freeze and kill. It prints a line for each thing that it does.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, END, list, Send, START, StateGraph, typed } from "stepgraph";

const [job, target, argument] = process.argv.slice(2);
const checkpointer = target.startsWith("postgres:")
  ? new (await import("stepgraph/postgres")).PostgresCheckpointer(target)
  : new (await import("stepgraph/sqlite")).SqliteCheckpointer(target);
const say = (...words) => process.stdout.write(`${words.join(" ")}\n`);
const cue = () => once(process.stdin, "data");
const builder = () => StateGraph.dynamic({ log: list() });

async function work(name, { threadId }, ms = 0) {
  say(threadId, name);
  if (ms > 0) await sleep(ms);
  return { log: [name] };
}

const loopTo = (length, node) =>
  builder()
    .addNode("step", node)
    .addEdge(START, "step")
    .addConditionalEdges("step", ({ log }) => (log.length < length ? "step" : END));

const step = ({ log }, runtime) => work(log.length, runtime, log.length % 3);

const WORKLOADS = {
  loop: loopTo(12, step),
  fan: builder()
    .addNode("item", (n, runtime) => work(n, runtime, n % 4), { input: typed() })
    .addConditionalEdges(START, () => Array.from({ length: 12 }, (_, n) => new Send("item", n))),
  nested: loopTo(
    12,
    loopTo(0, builder().addSequence({ a: step, b: step, c: step }).addEdge(START, "a").compile()).compile(),
  ),
  resume: loopTo(12, ({ log }, runtime) =>
    work(log.length % 3 ? log.length : runtime.interrupt(log.length), runtime, 1),
  ),
};

/** Takes up the latest thread of its kind wherever it stands, and then starts one after another. */
async function carryOn(kind) {
  const graph = WORKLOADS[kind].compile({ checkpointer, leaseMs: 50 });
  let round = -1;
  for await (const _ of checkpointer.listThreads({ metadata: { kind } })) round++;
  for (round = Math.max(round, 0); ; round++) {
    const options = { threadId: `${kind}-${round}`, whenBusy: "wait", maxConcurrency: 3, metadata: { kind } };
    let state = await graph.getState(options);
    if (!state && argument === "finish") return;
    while (state?.status !== "done") {
      const question = state?.interrupts[0];
      state = await graph.invoke(state ? (question ? new Command({ resume: question.value }) : null) : {}, options);
    }
  }
}

const JOBS = {
  crash: () => Promise.all(Object.keys(WORKLOADS).map(carryOn)),

  async race() {
    const chat = loopTo(0, async ({ log }) => sleep(1, { log: [`re ${log.at(-1)}`] })).compile({ checkpointer });
    const payment = loopTo(0, (_, runtime) => runtime.interrupt("pay?") && work("paid", runtime, 5)).compile({
      checkpointer,
    });
    say("ready");
    await cue();
    for (let turn = 0; turn < 10; turn++) {
      const options = { threadId: "chat", whenBusy: turn % 2 ? "wait" : "reject" };
      const name = `${argument}.${turn}`;
      say(
        await chat.invoke({ log: [name] }, options).then(
          () => `accepted ${name}`,
          ({ code }) => code,
        ),
      );
    }
    if (argument === "0") await payment.invoke({}, { threadId: "payment" });
    say("ready to approve");
    await cue();
    const options = { threadId: "payment", whenBusy: argument % 2 ? "wait" : "reject" };
    say(
      await payment.invoke(new Command({ resume: true }), options).then(
        ({ status }) => status,
        ({ code }) => code,
      ),
    );
  },

  async freeze() {
    const node = async () => {
      say("working");
      // It stops itself, since a process that is stopped within a SQLite commit holds up every writer.
      process.kill(process.pid, "SIGSTOP");
      return { log: ["stale"] };
    };
    const graph = loopTo(0, node).compile({ checkpointer, leaseMs: 100 });
    say(
      await graph.invoke({ log: ["first"] }, { threadId: "frozen" }).then(
        ({ status }) => status,
        ({ code }) => code,
      ),
    );
  },
};

await JOBS[job]();
await checkpointer.close();
process.stdin.destroy();

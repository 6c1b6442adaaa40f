// A runner for the tests to kill and freeze. It prints a line for each effect, before that effect is recorded.
import { writeSync } from "node:fs";
import { list, START, StateGraph, task, typed } from "stepgraph";
import { createRunner } from "stepgraph/runner";

const [target, job] = process.argv.slice(2);
const checkpointer = target.startsWith("postgres:")
  ? new (await import("stepgraph/postgres")).PostgresCheckpointer(target)
  : new (await import("stepgraph/sqlite")).SqliteCheckpointer(target);
const say = (...words) => writeSync(1, `${words.join(" ")}\n`);

const effect = task("effect", (threadId, name) => {
  say("effect", threadId, name);
  return name;
});
const record = async (name, { threadId }) => ({ log: [await effect(threadId, name)] });

const work = StateGraph.dynamic({ log: list() }, { inbox: { note: typed() } })
  .addSequence({
    async nap(_, runtime) {
      const before = await record("before", runtime);
      runtime.sleep(Math.random() * 2_000);
      return before;
    },
    first: (_, runtime) => record(runtime.receive("note").data, runtime),
    late: (_, runtime) => record(runtime.interrupt("?", { deadline: 500, otherwise: "late" }), runtime),
    second: (_, runtime) => record(runtime.receive("note").data, runtime),
    none: (_, runtime) => record(runtime.receive("note", { deadline: 300 })?.data ?? "none", runtime),
  })
  .addEdge(START, "nap")
  .compile({ name: "work", checkpointer, leaseMs: 1_500 });

const single = (name, node) =>
  StateGraph.dynamic({ log: list() })
    .addNode("a", node)
    .addEdge(START, "a")
    .compile({ name, checkpointer, leaseMs: 300 });
const poison = single("poison", () => {
  say("poison");
  process.kill(process.pid, "SIGKILL");
});
const tock = single("tock", (_, runtime) => record("tock", runtime));

const runner = createRunner({
  graphs: job === "poison" ? { poison } : { work, tock },
  schedules: job === "poison" ? {} : { tock: { graph: "tock", cron: "* * * * * *", input: {} } },
  slots: 20,
  onError: (error) => say("error", error.code),
});
say("ready");
await runner.run();
await checkpointer.close();

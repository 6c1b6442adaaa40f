// What the simulator of runners has found, each as a small program.
import { Checkpointer, MemoryCheckpointer } from "stepgraph";
import { expect, test } from "vitest";
import { gate, logs, saved, thread } from "../helpers.js";
import { steps, useRunners } from "./support.js";

const makeRunner = useRunners();

test("a run that is cancelled as it wakes is cancelled at once, and no error is reported", async () => {
  const graph = steps({ a: (_: any, r: any) => r.sleep("1d") }).compile({ name: "g", ...saved() });
  let onWake = async () => {};
  const runner = makeRunner({ graphs: { g: graph }, context: { g: () => onWake() } });
  const run = await runner.start("g", {}, thread);
  await runner.tick();
  await graph.endWait(thread);
  onWake = run.cancel;
  await runner.tick();
  expect(runner.errors).toEqual([]);
  expect((await graph.getState(thread)).status).toBe("cancelled");
});

test("a process that is frozen between its claim and its load does not take a pruned thread for damaged", async () => {
  const checkpointer = new MemoryCheckpointer();
  const { log } = checkpointer["~threads"];
  const [claimed, thawed] = [gate(), gate()];
  const acquire: typeof log.acquire = async (lease) => {
    const head = await log.acquire({ ...lease, ms: 0 });
    claimed.open();
    await thawed.opened;
    return head;
  };
  const builder = steps({ a: logs });
  const graph = builder.compile({ checkpointer });
  await graph.invoke({}, thread);
  const frozen = builder.compile({ checkpointer: new Checkpointer({ ...log, acquire }) }).invoke({}, thread);
  await claimed.opened;
  await graph.invoke({}, thread);
  await checkpointer.prune({ ...thread, keepLast: 1 });
  thawed.open();
  expect((await frozen).values.log).toEqual(["a", "a", "a"]);
});

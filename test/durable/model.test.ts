import fc from "fast-check";
import { Command, lastValue, list, MemoryCheckpointer, Overwrite } from "stepgraph";
import { checkpointerConformance, queueConformance } from "stepgraph/testing";
import { describe, expect, test } from "vitest";
import { collect, failure, single, thread } from "../helpers.js";
import { cold, conforms } from "./support.js";

describe("MemoryCheckpointer", () =>
  conforms([checkpointerConformance, queueConformance].flatMap((suite) => suite(() => new MemoryCheckpointer()))));

const graphOn = (checkpointer: unknown) =>
  single(
    ({ log }: any, { interrupt }: any) => ({ log: [log.at(-1) === "ask" ? interrupt(log) : log.length] }),
    undefined,
    {
      log: list<unknown>(),
      blob: lastValue<string>().default(""),
    },
  ).compile({ checkpointer });

/** The model: a thread is the list of all its checkpoints, each with its whole state. */
interface Point {
  id?: string;
  parent: Point | undefined;
  status: string;
  log: unknown[];
  blob: string;
}

const item = fc.oneof(
  fc.constant("ask"),
  fc.constantFrom<unknown>("a", 5n, { at: new Date(1), text: "y".repeat(300) }, "z".repeat(400)),
);
const action = fc.record({
  kind: fc.constantFrom("turn", "turn", "turn", "edit", "prune", "restart"),
  from: fc.option(fc.nat(), { freq: 2 }),
  item,
  blob: fc.constantFrom("", "p".repeat(9000), "q".repeat(9000), `${"q".repeat(9000)}r`),
  count: fc.integer({ min: 1, max: 6 }),
  durability: fc.constantFrom("sync", "async", "exit"),
});

test("any sequence of turns, edits, forks and prunes reads back as the model says", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(action, { maxLength: 25, size: "max" }), async (actions) => {
      const checkpointer = new MemoryCheckpointer();
      let [graph, points] = [graphOn(checkpointer), [] as Point[]];
      for (const { kind, from, item, blob, count, durability } of actions) {
        let at = from === null ? points.at(-1) : points[from % points.length];
        const address = { ...thread, checkpointId: from === null ? undefined : at?.id };
        const add = (status: string, log: unknown[], next = at?.blob ?? "") => {
          at = { parent: at, status, log, blob: next };
          points.push(at);
        };
        if (kind === "restart") graph = graphOn(cold(checkpointer));
        else if (kind === "prune") {
          await checkpointer.prune({ keepLast: count });
          for (const { id } of points.slice(0, -count))
            await failure(graph.getState({ ...thread, checkpointId: id }), "UNKNOWN_CHECKPOINT");
          points = points.slice(-count);
        } else if (at?.status === "pending") continue;
        else if (kind === "edit" && at?.status === "done") {
          const log = at.log.slice(count % 3).reverse();
          await graph.updateState(address, { log: new Overwrite(log), blob }, { asNode: "a" });
          add("done", log, blob);
        } else if (at?.status === "paused") {
          await graph.invoke(new Command({ resume: count }), { ...address, durability });
          // A fork starts with a checkpoint of its own.
          if (at !== points.at(-1) && durability !== "exit") add("pending", at.log);
          add("done", [...at.log, count]);
        } else {
          await graph.invoke({ log: [item], blob }, { ...address, durability });
          const log = [...(at?.log ?? []), item];
          if (durability !== "exit") add("pending", log, blob);
          if (item === "ask") add("paused", log, blob);
          else add("done", [...log, log.length], blob);
        }
        const history: any[] = (await collect(graphOn(cold(checkpointer)).getStateHistory(thread))).reverse();
        for (const [index, point] of points.entries()) point.id ??= history[index]?.checkpointId;
        expect(
          history.map(({ checkpointId, parentId, status, values }) => [checkpointId, parentId, status, values]),
        ).toEqual(points.map(({ id, parent, status, log, blob }) => [id, parent?.id, status, { log, blob }]));
        const one = history[count % history.length];
        if (one) expect(await graph.getState({ ...thread, checkpointId: one.checkpointId })).toEqual(one);
      }
    }),
    { seed: 5, numRuns: Number(process.env.RUNS ?? 100) },
  );
});

test("readers and writers carry on while a thread is pruned", async () => {
  const checkpointer = new MemoryCheckpointer();
  const graph = graphOn(checkpointer);
  await graph.invoke({ log: ["a"] }, thread);
  for (let delay = 0; delay < 60; delay++) {
    const after = async (ticks: number, work: () => Promise<any>) => {
      for (; ticks > 0; ticks--) await undefined;
      return work();
    };
    const [state] = await Promise.all([
      after(delay, () => graphOn(cold(checkpointer)).getState(thread)),
      after(delay % 30, () => collect(graphOn(cold(checkpointer)).getStateHistory(thread))),
      after(delay % 7, () => graphOn(cold(checkpointer)).invoke({ log: ["a"] }, thread)),
      checkpointer.prune({ keepLast: 1 }),
    ]);
    expect(state.values.log.length).toBeGreaterThanOrEqual(2 + 2 * delay);
  }
  expect((await graph.getState(thread)).values.log).toHaveLength(122);
});

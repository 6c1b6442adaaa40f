import { Client } from "@langchain/langgraph-sdk";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { createProject, type Dev, startDev } from "./support.js";

const project = createProject({
  "graph.ts": `
    import { END, lastValue, list, START, StateGraph } from "stepgraph";
    export const graph = new StateGraph({ n: lastValue<number>().default(0), log: list<string>(), text: lastValue<string>().default("") })
      .addNode("count", ({ n }) => ({ n: n + 1, text: String(n >> 1).repeat(3000) }))
      .addNode("note", ({ n }) => ({ log: n % 3 ? ["note " + n] : [] }))
      .addEdge(START, "count")
      .addEdge("count", "note")
      .addConditionalEdges("note", ({ n }) => (n % 4 ? "count" : END), ["count", END])
      .compile({ interruptBefore: ["note"] });
    export const half = new StateGraph({ log: list<string>() })
      .addNode("quick", () => ({ log: ["quick"] }))
      .addNode("slow", (_, { signal }) => new Promise<void>((_, reject) => signal.addEventListener("abort", reject)))
      .addEdge(START, "quick")
      .addEdge(START, "slow")
      .compile();
    export const heavy = new StateGraph({ log: list<string>() })
      .addNode("block", () => ({ log: [Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1_500)] }))
      .addNode("then", () => new Promise((resolve) => setTimeout(resolve, 50, { log: ["went on"] })))
      .addEdge(START, "block")
      .addEdge("block", "then")
      .compile();`,
});
let dev: Dev;
beforeAll(async () => {
  dev = await startDev(project.folder);
  await dev.settled();
});
afterAll(() => dev.stop().then(project.remove));

test("a step that is under way has a row of its own, which gives way to the row of its stop", async () => {
  const call = async (route: string, body?: object): Promise<any> => {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    return (await fetch(`${dev.url}/inspector/${route}&graph=half&thread=half`, init)).json();
  };
  const rows = async () => (await call("steps?")).steps.map(({ kind, status }: any) => `${kind} ${status}`);
  await call("run?", { input: { value: {} } });
  await expect.poll(rows, { timeout: 20_000 }).toEqual(["stop pending", "input pending"]);
  const [{ id }] = (await call("steps?")).steps;
  expect(await call(`step?checkpoint=${id}`)).toMatchObject({ values: { log: ["quick"] }, next: [["slow"]] });
  await call("stop?", {});
  await expect.poll(rows, { timeout: 20_000 }).toEqual(["stop cancelled", "input pending"]);
});

test("a node that blocks the process for longer than the lease keeps its thread", async () => {
  const client = new Client({ apiUrl: dev.url });
  const { thread_id } = await client.threads.create();
  expect(await client.runs.wait(thread_id, "heavy", { input: {} })).toEqual({ log: ["timed-out", "went on"] });
});

test("after any runs, edits and forks, the list of steps agrees with the stored states", {
  timeout: 90_000,
}, async () => {
  const move = fc.record({
    kind: fc.constantFrom("input", "continue", "continue", "continue", "edit"),
    from: fc.option(fc.nat(), { freq: 2 }),
    n: fc.nat(9),
  });
  const property = fc.asyncProperty(fc.array(move, { minLength: 15, maxLength: 25 }), async (moves) => {
    const thread = crypto.randomUUID();
    const call = async (route: string, body?: object): Promise<any> => {
      const init = body && { method: "POST", body: JSON.stringify(body) };
      const response = await fetch(`${dev.url}/inspector/${route}&graph=graph&thread=${thread}`, init);
      expect(response.status).toBe(200);
      return response.json();
    };
    let steps: any[] = [];
    for (const { kind, from, n } of [{ kind: "input", from: null, n: 0 }, ...moves]) {
      const checkpointId = from === null ? undefined : steps[from % steps.length].id;
      if (kind === "edit") await call("edit?", { checkpointId, values: { n, log: ["edited"] }, emptied: [] });
      else await call("run?", { checkpointId, input: kind === "input" ? { value: { n } } : undefined });
      await vi.waitUntil(async () => !(await call("steps?")).running, { interval: 1, timeout: 20_000 });
      const news = (await call(`steps?after=${steps[1]?.id}`)).steps;
      if (kind !== "continue") expect(news.at(steps.length > 0 ? -2 : -1).kind).toBe(kind);
      steps = [...news, ...steps.slice(1)];
    }
    expect((await call("steps?")).steps).toEqual(steps);

    const states = new Map<string, any>();
    for (const { id, parent, changed } of steps.toReversed()) {
      const [{ values }, before] = [await call(`step?checkpoint=${id}`), states.get(parent) ?? {}];
      states.set(id, values);
      const differing = Object.keys(values).filter(
        (key) => JSON.stringify(values[key]) !== JSON.stringify(before[key]),
      );
      expect(changed.toSorted()).toEqual(differing.sort());
    }
  });
  await fc.assert(property, { seed: 9, numRuns: 4, endOnFailure: true });
});

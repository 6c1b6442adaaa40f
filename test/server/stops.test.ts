import { list, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { expect, it } from "vitest";
import { refused, served, until, waiting } from "./support.js";

it("shows a cancelled run as such, also on a server that never knew it", async () => {
  const { graph, started } = waiting();
  const [first, second] = [await served({ graph }), await served({ graph })];
  const id = await first.newThread();
  const run = await first.ann.runs.create(id, "graph", { input: { value: "a" } });
  await started();
  await first.ann.runs.cancel(id, run.run_id, true);
  await until(async () => (await second.ann.threads.getState(id)).metadata.status).toBe("cancelled");
  const { tasks } = await second.ann.threads.getState(id);
  expect(JSON.parse(tasks[0].error)).toEqual({ error: "ABORTED", message: "The run was cancelled." });
  expect((await second.ann.threads.get(id)).status).toBe("idle");
});

it.each(["the graph", "a subgraph"])("lets no client pass a drain of %s without allow.breakpoints", async (where) => {
  const drain = new AbortController();
  const create = (): any => new StateGraph({ log: list<string>() });
  const inner = create()
    .addNode("first", () => drain.abort())
    .addNode("last", () => ({ log: ["last"] }))
    .addEdge(START, "first")
    .addEdge("first", "last");
  const root = where === "the graph" ? inner : create().addNode("inner", inner.compile()).addEdge(START, "inner");
  const graph = root.compile({ checkpointer: new MemoryCheckpointer() });
  const metadata = { "server:owner": "ann", "server:graph": "graph" };
  expect((await graph.invoke({}, { threadId: "t", metadata, drain: drain.signal })).status).toBe("paused");

  const strict = await served({ graph }, { allow: { breakpoints: false } });
  await refused(strict.ann.runs.wait("t", "graph", { input: null }), 403, "breakpoint");
  await (await served({ graph })).ann.runs.wait("t", "graph", { input: null });
  expect((await graph.getState({ threadId: "t" })).status).toBe("done");
});

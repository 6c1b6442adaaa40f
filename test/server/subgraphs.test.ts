import { Send, START, StateGraph } from "stepgraph";
import { describe, it, onTestFinished } from "vitest";
import { saved, single } from "../helpers.js";
import { nestedAgent } from "./agent.js";
import { served, until, waiting } from "./support.js";

/** Starts a run with a command, and lists what the SDK's stream of the thread gives. */
async function follow(graph: any, input: object) {
  const { ann, newThread } = await served({ graph });
  const id = await newThread();
  const thread = ann.threads.stream(id, { assistantId: "graph" });
  onTestFinished(() => thread.close());
  const fill = (items: any, read: (item: any) => unknown) => {
    const list: unknown[] = [];
    void (async () => {
      for await (const item of items) list.push(await read(item));
    })().catch(() => {});
    return list;
  };
  const texts = fill(thread.messages, ({ text }) => text);
  const subgraphs = fill(thread.subgraphs, ({ name }) => name);
  const { run_id } = await thread.run.start({ input });
  const events = await thread.subscribe({ channels: ["lifecycle"], namespaces: [[]], depth: 9 });
  const lifecycle = fill(events, ({ params }) => `${params.namespace.length} ${params.data.event}`);
  return { texts, subgraphs, lifecycle, cancel: () => ann.runs.cancel(id, run_id) };
}

describe("a thread's stream", () => {
  it("tells of a subgraph, and gives its messages once", async () => {
    const { texts, subgraphs, lifecycle } = await follow(nestedAgent().agent, { messages: "Look" });
    await until(() => lifecycle).toEqual(["0 running", "1 started", "1 completed", "0 completed"]);
    await until(() => ({ texts, subgraphs })).toEqual({
      texts: ["", "It is done"],
      subgraphs: ["support"],
    });
  });

  it("shows calls that overlap as one, and ends it when the run is cancelled", async () => {
    const { graph: inner, started } = waiting(false);
    const graph = new StateGraph({})
      .addNode("inner", inner as any)
      .addConditionalEdges(START, () => [new Send("inner", {}), new Send("inner", {})] as any)
      .compile(saved());
    const { lifecycle, cancel } = await follow(graph, {});
    await started(2);
    await cancel();
    await until(() => lifecycle).toEqual(["0 running", "1 started", "1 interrupted", "0 interrupted"]);
  });

  it("tells of a subgraph that fails", async () => {
    const inner = single(() => Promise.reject(new Error("no"))).compile();
    const { lifecycle } = await follow(single(inner).compile(saved()), {});
    await until(() => lifecycle).toEqual(["0 running", "1 started", "1 failed", "0 failed"]);
  });
});

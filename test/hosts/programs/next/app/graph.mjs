import { interrupt, list, START, StateGraph, task } from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";

/** Next.js bundles this file, and the library, once for pages and once for routes. The first to ask makes this. */
function getCheckpointer() {
  globalThis.checkpointer ??= new SqliteCheckpointer("data/threads.db");
  return globalThis.checkpointer;
}

const work = task("work", () => "worked");

export const createGraph = () =>
  new StateGraph({ log: list() })
    .addNode("ask", async () => ({ log: [await work(), interrupt("Name?")] }))
    .addEdge(START, "ask")
    .compile({ checkpointer: getCheckpointer() });

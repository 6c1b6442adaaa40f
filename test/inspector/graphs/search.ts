import { END, lastValue, list, START, StateGraph } from "stepgraph";
import { z } from "zod";
import { waitFor } from "./gates.js";

export const orders = new StateGraph({ item: z.string(), currency: z.string().default("euro") })
  .addNode("check", ({ item }, { interrupt }) => {
    if (item.includes("broken")) throw new Error("It is broken.");
    if (item.includes("costly")) interrupt("Sure?");
  })
  .addEdge(START, "check")
  .compile();

/** It counts to 60, waits for a file, and counts on to 90. */
export const counter = new StateGraph({ n: lastValue<number>().default(0), tens: list<number>() })
  .addNode("count", async ({ n }, { threadId }) => {
    if (n === 60) await waitFor(`go-${threadId}`);
    return { n: n + 1 };
  })
  .addNode("mark", ({ n }) => ({ tens: [n] }))
  .addEdge(START, "count")
  .addConditionalEdges("count", ({ n }) => (n % 10 === 0 ? "mark" : "count"), ["mark", "count"])
  .addConditionalEdges("mark", ({ n }) => (n < 90 ? "count" : END), ["count", END])
  .compile();

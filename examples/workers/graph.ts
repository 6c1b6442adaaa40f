// A graph that knows nothing of workers, but for one mark: its checks may run on the queue "reviews".
import { setTimeout as sleep } from "node:timers/promises";
import { type Checkpointer, lastValue, list, Send, START, StateGraph, typed } from "stepgraph";
import { z } from "zod";
import { routes } from "./graph.routes.gen.js";

const state = {
  documents: z.array(z.string()).min(1),
  findings: list<string>(),
  published: lastValue<boolean>().optional(),
};

export const createReview = (checkpointer: Checkpointer) =>
  new StateGraph(state)
    .addNode(
      "check",
      async ({ document }, { signal }) => {
        await sleep(500, undefined, { signal }); // stands for a call to a model
        return { findings: [`${document} was checked by process ${process.pid}`] };
      },
      { input: typed<{ document: string }>(), taskQueue: "reviews" },
    )
    .addNode("approve", (s, { interrupt }) => ({ published: interrupt(`Publish ${s.findings.length} findings?`) }), {
      ask: typed<string>(),
      answer: z.boolean(),
    })
    .addConditionalEdges(START, (s) => s.documents.map((document) => new Send("check", { document })))
    .addEdge("check", "approve")
    .compile({ checkpointer, routes });

export type Review = ReturnType<typeof createReview>;

import { Mastra } from "@mastra/core";
import { InMemoryStore } from "@mastra/core/storage";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { PostgresStore } from "@mastra/pg";
import { z } from "zod";
import { check, range } from "../steps/workload.js";
import type { Engine } from "./side.js";

type Storage = InMemoryStore | PostgresStore;

const counter = z.object({ n: z.number() });
const schemas = { inputSchema: counter, outputSchema: counter };
const createAdd = (id: string) =>
  createStep({ id, ...schemas, execute: async ({ inputData }) => ({ n: inputData.n + 1 }) });
const begin = () => createWorkflow({ id: "count", ...schemas });

function createRun(workflow: ReturnType<typeof begin>, storage: Storage | undefined): () => Promise<unknown> {
  const registered = new Mastra({ workflows: { workflow }, storage, logger: false }).getWorkflow("workflow");
  return async () => {
    const result = await (await registered.createRun()).start({ inputData: { n: 0 } });
    return result.status === "success" && result.result.n;
  };
}

export const side: Engine<Storage> = {
  open: async (storage, connectionString) =>
    storage === "postgres" ? new PostgresStore({ id: "bench", connectionString }) : new InMemoryStore(),

  loop(steps, storage) {
    const workflow = begin().dountil(createAdd("add"), async ({ inputData }) => inputData.n >= steps);
    const run = createRun(workflow.commit(), storage);
    return async () => check(await run(), steps);
  },

  manyRuns(runs, storage) {
    const run = createRun(begin().then(createAdd("a")).then(createAdd("b")).then(createAdd("c")).commit(), storage);
    return async () => void (await Promise.all(range(runs).map(async () => check(await run(), 3))));
  },
};

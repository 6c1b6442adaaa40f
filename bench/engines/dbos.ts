import { DBOS } from "@dbos-inc/dbos-sdk";
import { check, range } from "../steps/workload.js";
import type { Engine } from "./side.js";

const count = DBOS.registerWorkflow(
  async (steps: number) => {
    let n = 0;
    while (n < steps) n = await DBOS.runStep(async () => n + 1, { name: "add" });
    return n;
  },
  { name: "count" },
);

export const side: Engine<void> = {
  open(_, systemDatabaseUrl) {
    DBOS.setConfig({ name: "bench", systemDatabaseUrl, logLevel: "error" });
    return DBOS.launch();
  },
  loop: (steps) => async () => check(await count(steps), steps),
  manyRuns: (runs) => async () => void (await Promise.all(range(runs).map(async () => check(await count(3), 3)))),
};

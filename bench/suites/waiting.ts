// What waiting costs, how soon a due run starts, and how fast a queue is worked off.
import { printTable } from "../report.js";
import { backends } from "../storage/backends.js";
import { compareQueues } from "../waiting/queues.js";
import { measureBurst, measureIdle, measureLatency, measureName } from "../waiting/runner.js";

type Row = Record<string, string | number>;

const [idle, latency, burst, name]: [Row[], Row[], Row[], Row[]] = [[], [], [], []];
for await (const backend of backends()) {
  if (backend.name === "memory") continue;
  const add = (table: Row[], rows: Row[]) => table.push(...rows.map((row) => ({ storage: backend.name, ...row })));
  add(idle, [await measureIdle(backend, 1_000), await measureIdle(backend, 100_000)]);
  add(latency, await measureLatency(backend));
  add(burst, [await measureBurst(backend, 1_000), await measureBurst(backend, 10_000)]);
  add(name, [await measureName(backend)]);
}
printTable("An idle runner beside sleeping threads", idle);
printTable("From due to the node's start, in ms", latency);
printTable("Threads that fall due together", burst);
printTable("100 runs of 3 steps that never wait, in ms", name);
printTable("Queued runs of 3 steps on PostgreSQL, in runs a second", await compareQueues());

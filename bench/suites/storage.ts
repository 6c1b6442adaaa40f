// How storage grows with a thread, and what the checkpointers and stores cost at small and large sizes.
import { printTable } from "../report.js";
import { type Backend, backends } from "../storage/backends.js";
import { chatSize, coldRead, listing, storeCalls, turnCost } from "../storage/measure.js";

type Measure = (backend: Backend, size: number) => Promise<Record<string, string | number>>;

const TABLES: [title: string, measure: Measure, sizes: number[]][] = [
  ["A chat with its whole history, two 1 kB messages a turn", chatSize, [100, 1_000]],
  ["One turn of that chat", turnCost, [0]],
  ["A cold getState of a counter", coldRead, [0]],
  ["A page of 20 threads", listing, [2_000, 20_000]],
  ["The store", storeCalls, [2_000, 20_000]],
];

const rows = TABLES.map(() => [] as Record<string, string | number>[]);
for await (const backend of backends()) {
  for (const [index, [, measure, sizes]] of TABLES.entries()) {
    for (const size of sizes) rows[index]!.push({ storage: backend.name, ...(await measure(backend, size)) });
  }
}
for (const [index, [title]] of TABLES.entries()) printTable(title, rows[index]!);

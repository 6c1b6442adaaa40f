// Once the workers run: npx tsx examples/workers/client.ts
// Kill one of them meanwhile, and the other finishes the run.
import { randomUUID } from "node:crypto";
import { Command } from "stepgraph";
import { remoteGraph } from "stepgraph/temporal";
import type { Review } from "./graph.js";

const address = process.env.TEMPORAL_ADDRESS ?? "localhost:7233";
const review = await remoteGraph<Review>("review", { address, taskQueue: "reviews" });
const thread = { threadId: randomUUID() };
const documents = Array.from({ length: 12 }, (_, n) => `report-${n + 1}.pdf`);

for await (const chunk of review.stream({ documents }, thread)) {
  if (chunk.type === "paused") console.log(chunk.data.interrupts[0]?.value);
  else if (chunk.node === "check") console.log(String(chunk.data.findings));
}

const run = await review.invoke(new Command({ resume: true }), thread);
console.log(`Published: ${run.values.published}`);
await review.close();

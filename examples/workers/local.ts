// The graph in one process, with no servers: npx tsx examples/workers/local.ts
import { Command, MemoryCheckpointer } from "stepgraph";
import { createReview } from "./graph.js";

const review = createReview(new MemoryCheckpointer());
const thread = { threadId: "review" };

await review.invoke({ documents: ["a.pdf", "b.pdf"] }, thread);
console.log((await review.invoke(new Command({ resume: true }), thread)).values);

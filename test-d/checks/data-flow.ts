import { END, Send } from "stepgraph";
import { needy, one, takesUrl, write } from "./shared.js";

// Mistake: reading an optional key as present
one.addNode("n", (s) => ({ count: s.report.length }), { needs: ["report"] });
// @ts-expect-error 's.report' is possibly 'undefined'
one.addNode("n", (s) => ({ count: s.report.length }));

// Mistake: needs on a key that some path has not written
needy
  .addNode("write", write)
  .addConditionalEdges("plan", (s) => (s.count ? "write" : END))
  .addEdge("write", "publish")
  .compile();
needy
  .addNode("write", write)
  .addConditionalEdges("plan", (s) => (s.count ? "write" : "publish"))
  .addEdge("write", "publish")
  // @ts-expect-error Node 'publish' needs 'report', which some path to it has not written
  .compile();

// Mistake: two parallel nodes that write one last value
one.addNodes({ x: write, y: write }).addEdge("plan", "x").addEdge("x", "y").compile();
// @ts-expect-error both follow 'plan' and both write 'report'. Give that key a reducer
one.addNodes({ x: write, y: write }).addEdge("plan", "x").addEdge("plan", "y").compile();

// Mistake: a list of Sends to a node that writes a last value
one
  .addNode("worker", () => ({ notes: [""] }), takesUrl)
  .addConditionalEdges("plan", (s) => s.tags.map((url) => new Send("worker", { url })))
  .compile();
one
  .addNode("worker", () => ({ report: "" }), takesUrl)
  .addConditionalEdges("plan", (s) => s.tags.map((url) => new Send("worker", { url })))
  // @ts-expect-error Node 'plan' sends a list to 'worker', which always writes 'report'. Give that key a reducer
  .compile();

import { Command, END, Send } from "stepgraph";
import { one, sending, two } from "./shared.js";

// Mistake: a typo in goto
two
  .addNode("r", () => new Command({ goto: "publish" }))
  .addEdge("plan", "r")
  .compile();
two
  .addNode("r", () => new Command({ goto: "pubish" }))
  .addEdge("plan", "r")
  // @ts-expect-error Node 'r' goes to 'pubish', which is not a node (did you mean 'publish'?)
  .compile();

// Mistake: a typo in a list of gotos
two
  .addNode("r", () => new Command({ goto: [END, "publish"] }))
  .addEdge("plan", "r")
  .compile();
two
  .addNode("r", () => new Command({ goto: [END, "pubish"] }))
  .addEdge("plan", "r")
  // @ts-expect-error Node 'r' goes to 'pubish', which is not a node
  .compile();

// Mistake: a typo in a Command return type
one
  .addNode("r", (): Command<"plan" | "r"> => new Command({ goto: "plan" }))
  .addEdge("plan", "r")
  .compile();
one
  .addNode("r", (): Command<"plan" | "x"> => new Command({ goto: "plan" }))
  .addEdge("plan", "r")
  // @ts-expect-error Node 'r' goes to 'x', which is not a node
  .compile();

// Mistake: a goto outside its return type
((): Command<"plan" | "publish"> => new Command({ goto: "plan" }))();
// @ts-expect-error Type 'Command<"other"
((): Command<"plan" | "publish"> => new Command({ goto: "other" }))();

// Mistake: a goto outside ends
two.addNode("r", () => new Command({ goto: "plan" }), { ends: ["plan"] });
// @ts-expect-error Node 'r' goes to 'publish', which is not in its ends
two.addNode("r", () => new Command({ goto: "publish" }), { ends: ["plan"] });

// Mistake: a router result that is no node
two.addConditionalEdges("plan", (s) => (s.count ? "publish" : END)).compile();
// @ts-expect-error Node 'plan' goes to 'pubish', which is not a node
two.addConditionalEdges("plan", (s) => (s.count ? "pubish" : END)).compile();

// Mistake: a router that can return nothing
one.addConditionalEdges("plan", (s) => (s.count ? "plan" : END));
// @ts-expect-error The router can return undefined. Return END to stop
one.addConditionalEdges("plan", (s) => (s.count ? "plan" : undefined));

// Mistake: a path map that misses a result
two.addConditionalEdges("plan", (s) => (s.count ? "yes" : "no"), { yes: "publish", no: END });
// @ts-expect-error The router can return 'no', which the path map misses
two.addConditionalEdges("plan", (s) => (s.count ? "yes" : "no"), { yes: "publish" });

// Mistake: a path map that names no node
two.addConditionalEdges("plan", () => "yes", { yes: "publish" });
// @ts-expect-error The path map names 'pubish', which is not a node
two.addConditionalEdges("plan", () => "yes", { yes: "pubish" });

// Mistake: a Send to an unknown node
sending.addConditionalEdges("plan", () => new Send("worker", { url: "" })).compile();
// @ts-expect-error Node 'plan' sends to 'wroker', which is not a node (did you mean 'worker'?)
sending.addConditionalEdges("plan", () => new Send("wroker", { url: "" })).compile();

// Mistake: a Send with the wrong payload
sending.addConditionalEdges("plan", (s) => s.tags.map((tag) => new Send("worker", { url: tag })));
// @ts-expect-error Node 'plan' sends the wrong payload to 'worker'
sending.addConditionalEdges("plan", (s) => s.tags.map((tag) => new Send("worker", { uri: tag })));

// Mistake: a plain edge into a node that takes a Send
sending.addEdge("worker", "plan");
// @ts-expect-error An edge goes to 'worker' by name, but that node takes a Send payload
sending.addEdge("plan", "worker");

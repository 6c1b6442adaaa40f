import { StateGraph } from "stepgraph";
import { report } from "./state.js";

/** Enter it at "review". It leaves for the graph's "reply". */
export const review = new StateGraph({ report })
  .addNode("review", (s) => console.assert(s.report.length > 0), { needs: ["report"] })
  .addNode("revise", (s) => ({ report: s.report.replace(" TODO", "") }), { needs: ["report"] })
  .addConditionalEdges("review", (s) => (s.report.includes("TODO") ? "revise" : "reply"))
  .addEdge("revise", "review");

import { START, StateGraph } from "stepgraph";
import { routes } from "./graph.routes.gen.js";
import { answer, decide } from "./nodes/answer.js";
import { grade, gradeEach } from "./nodes/grade.js";
import { retrieve, rewrite } from "./nodes/retrieve.js";
import { schemas, state } from "./state.js";

// Rename a node here, or misspell a goto in its file, and tsc refuses this graph.
export const graph = new StateGraph(state, schemas)
  .addNodes({ retrieve, grade, decide, rewrite, answer })
  .addEdge(START, "retrieve")
  .addConditionalEdges("retrieve", gradeEach)
  .addEdge("grade", "decide")
  .addEdge("rewrite", "retrieve")
  .compile({ name: "rag", routes });

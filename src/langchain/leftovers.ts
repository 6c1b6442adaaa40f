import { GraphError } from "../index.js";
import { getErrorText } from "../tools/run-call.js";

/**
 * The error for a tool that has failed on a function of LangGraph.js. It must fail the run, or a model would be told of
 * it and carry on, as if someone had been asked.
 */
export function explainLeftover(cause: unknown): GraphError | undefined {
  const create = (message: string): GraphError => new GraphError("OUTSIDE_NODE", message, { cause });
  const text = getErrorText(cause);
  if (/^(Called interrupt\(\) outside|No checkpointer set)/.test(text))
    return create("A tool called LangGraph's interrupt(), which cannot pause this graph. Import it from stepgraph.");
  if (text.startsWith("BUG: internal scratchpad"))
    return create("A tool called LangGraph's getCurrentTaskInput(). Read `state` from the tool's second argument.");
  return undefined;
}

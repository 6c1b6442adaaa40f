import { END, lastValue, list, START, StateGraph } from "stepgraph";
import { z } from "zod";

const NODES = 200;
const name = (index: number): string => `node ${index}`;

/** A ring of 200 nodes, with a shortcut at every tenth. Each step adds to a list, until there have been `steps`. */
const builder = StateGraph.dynamic({ steps: z.number(), taken: lastValue<number>().default(0), log: list<string>() });
for (let index = 0; index < NODES; index++)
  builder.addNode(name(index), ({ taken }) => ({ taken: taken + 1, log: [`step ${taken + 1}`] }));
builder.addEdge(START, name(0));
for (let index = 0; index < NODES - 1; index++) {
  if (index % 10 > 0) builder.addEdge(name(index), name(index + 1));
  else builder.addConditionalEdges(name(index), () => name(index + 1), [name(index + 1), name(index + 5)]);
}
builder.addConditionalEdges(name(NODES - 1), ({ taken, steps }) => (taken < steps ? name(0) : END), [name(0), END]);

export const ring = builder.compile();

/** Its threads are there to be searched. */
export const orders = new StateGraph({ item: z.string(), note: z.string() })
  .addNode("take", () => {})
  .addEdge(START, "take")
  .compile();

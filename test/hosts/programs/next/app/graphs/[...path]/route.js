import { createHandler } from "stepgraph/server";
import { createGraph } from "../../graph.mjs";

const handler = createHandler({
  graphs: { graph: createGraph() },
  authorize: () => ({ owner: "ada" }),
  basePath: "/graphs",
});

export { handler as GET, handler as POST };

import * as v from "valibot";
import type { GraphDescription } from "../../../types/api/description.js";
import { END, START } from "../../core/constants.js";
import type { Fields } from "../../core/freeze.js";
import { compareCodePoints } from "../../core/order.js";
import { toJsonSchema } from "../../core/schema.js";
import type { Assistant } from "../assistant.js";
import { respondWithValue } from "../json.js";
import { readBody, readQuery, type ServerApp } from "../request.js";
import { anyObject, flag, integer, oneOf, partialObject, text } from "../schemas.js";
import { paginate, searchFields, selectFields } from "../search.js";
import type { GraphService } from "../service.js";

const assistantSearchBody = partialObject({
  ...searchFields,
  graph_id: text,
  name: text,
  metadata: anyObject,
  sort_by: oneOf("assistant_id", "graph_id", "name", "created_at", "updated_at"),
  sort_order: oneOf("asc", "desc"),
});

/** How many levels of subgraphs to expand. `true` means all. */
const xray = v.union(
  [
    integer(0),
    v.pipe(
      flag,
      v.transform((all) => (all ? Infinity : 0)),
    ),
  ],
  "must be true, false or a number of levels.",
);

/** The routes that describe the graphs. */
export function addAssistantRoutes(app: ServerApp, service: GraphService): void {
  const startedAt = new Date();
  const describeAssistant = ({ id }: Assistant): Fields => ({
    assistant_id: id,
    graph_id: id,
    name: id,
    description: null,
    version: 1,
    config: {},
    context: {},
    metadata: {},
    created_at: startedAt,
    updated_at: startedAt,
  });

  app.post("/assistants/search", async (c) => {
    const {
      graph_id,
      name = "",
      metadata = {},
      sort_by,
      sort_order,
      select,
      ...page
    } = await readBody(c, assistantSearchBody);
    const found = [...service.assistants.values()].filter(
      ({ id }) =>
        id === (graph_id ?? id) && id.toLowerCase().includes(name.toLowerCase()) && Object.keys(metadata).length === 0,
    );
    if (sort_by && !sort_by.endsWith("_at")) found.sort((a, b) => compareCodePoints(a.id, b.id));
    if (sort_order === "desc") found.reverse();
    const shown = paginate(found, page).map((one) => selectFields(describeAssistant(one), select));
    const next = (page.offset ?? 0) + shown.length;
    return respondWithValue(shown, next < found.length ? { "x-pagination-next": String(next) } : {});
  });

  app.get("/assistants/:id", (c) => respondWithValue(describeAssistant(service.getAssistant(c.req.param("id")))));

  app.get("/assistants/:id/graph", (c) => {
    const { description } = service.getAssistant(c.req.param("id")).graph;
    return respondWithValue({ ...toProtocolGraph(description, readQuery(c, { xray }).xray ?? 0, ""), description });
  });

  app.get("/assistants/:id/schemas", (c) => respondWithValue(describeSchemas(service.getAssistant(c.req.param("id")))));
}

/** The protocol's nodes and edges. An expanded subgraph replaces its node, whose name prefixes its own nodes. */
function toProtocolGraph(
  graph: GraphDescription,
  levels: number,
  prefix: string,
): { nodes: Fields[]; edges: Fields[] } {
  const expanded = new Map(
    graph.nodes.flatMap(({ name, subgraph }) =>
      subgraph && levels > 0 ? [[name, toProtocolGraph(subgraph, levels - 1, `${prefix}${name}:`)] as const] : [],
    ),
  );
  const toNodeId = (name: string, side: string): string => prefix + (expanded.has(name) ? `${name}:${side}` : name);
  const labels = new Map(graph.labels?.map(({ from, to, label }) => [JSON.stringify([from, to]), label]));
  const nodes = [START, ...graph.nodes.map(({ name }) => name), END].flatMap(
    (name) => expanded.get(name)?.nodes ?? [{ id: prefix + name, name, data: name }],
  );
  const edges = graph.edges.flatMap(({ from, to, kind }) => {
    if (to === null) return [];
    const [conditional, data] = [kind !== "edge" && kind !== "join", labels.get(JSON.stringify([from, to]))];
    return [{ source: toNodeId(from, END), target: toNodeId(to, START), conditional, data }];
  });
  return { nodes, edges: [...edges, ...[...expanded.values()].flatMap((inner) => inner.edges)] };
}

function describeSchemas({ id, graph, view, settingsSchema }: Assistant): Fields {
  // An entrypoint takes and gives any value, not the keys behind it.
  const describe = (part: "input" | "output" | "state") => (graph.isEntrypoint ? {} : graph.describeKeys(part));
  return {
    graph_id: id,
    input_schema: describe("input"),
    output_schema: describe("output"),
    state_schema: describe(view.allow.state ? "state" : "output"),
    config_schema: null,
    context_schema:
      toJsonSchema(settingsSchema ?? (view.allow.state ? graph.contextSchema : undefined), "input") ?? null,
  };
}

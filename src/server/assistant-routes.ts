import type { GraphDescription } from "../../types/api/description.js";
import { END, START } from "../core/constants.js";
import type { Fields } from "../core/freeze.js";
import { compareCodePoints } from "../core/order.js";
import { jsonSchemaOf as keysSchemaOf } from "../graph/json-schema.js";
import type { Assistant } from "./assistant.js";
import { type Check, count, flag, many, object, oneOf, pageOf, paging, selected, text } from "./fields.js";
import { reply } from "./json.js";
import { type App, bodyOf, queryOf } from "./request.js";
import type { Service } from "./service.js";
import { jsonSchemaOf } from "./view.js";

const search = {
  graph_id: text,
  name: text,
  metadata: object,
  ...paging,
  sort_by: oneOf("assistant_id", "graph_id", "name", "created_at", "updated_at"),
  sort_order: oneOf("asc", "desc"),
  select: many(text),
};

/** How many levels of subgraphs to open. */
const depth: Check<number> = (value, name) =>
  /^\d+$/.test(String(value)) ? count(0)(value, name) : flag(value, name) ? Infinity : 0;

/** The routes that describe the graphs. */
export function addAssistantRoutes(app: App, service: Service): void {
  const since = new Date();
  const describe = ({ id }: Assistant): Fields => ({
    assistant_id: id,
    graph_id: id,
    name: id,
    description: null,
    version: 1,
    config: {},
    context: {},
    metadata: {},
    created_at: since,
    updated_at: since,
  });

  app.post("/assistants/search", async (c) => {
    const { graph_id, name = "", metadata = {}, sort_by, sort_order, select, ...page } = await bodyOf(c, search);
    const found = [...service.assistants.values()].filter(
      ({ id }) =>
        id === (graph_id ?? id) && id.toLowerCase().includes(name.toLowerCase()) && Object.keys(metadata).length === 0,
    );
    if (sort_by && !sort_by.endsWith("_at")) found.sort((a, b) => compareCodePoints(a.id, b.id));
    if (sort_order === "desc") found.reverse();
    const shown = pageOf(found, page).map((one) => selected(describe(one), select));
    const next = (page.offset ?? 0) + shown.length;
    return reply(shown, next < found.length ? { "x-pagination-next": String(next) } : {});
  });

  app.get("/assistants/:id", (c) => reply(describe(service.assistant(c.req.param("id")))));

  app.get("/assistants/:id/graph", (c) => {
    const { description } = service.assistant(c.req.param("id")).program;
    return reply({ ...drawing(description, queryOf(c, { xray: depth }).xray ?? 0, ""), description });
  });

  app.get("/assistants/:id/schemas", (c) => reply(schemasOf(service.assistant(c.req.param("id")))));
}

/** The protocol's nodes and edges. A subgraph that is opened stands in its node's place, its names prefixed. */
function drawing(graph: GraphDescription, levels: number, prefix: string): { nodes: Fields[]; edges: Fields[] } {
  const opened = new Map(
    graph.nodes.flatMap(({ name, subgraph }) =>
      subgraph && levels > 0 ? [[name, drawing(subgraph, levels - 1, `${prefix}${name}:`)] as const] : [],
    ),
  );
  const idOf = (name: string, side: string): string => prefix + (opened.has(name) ? `${name}:${side}` : name);
  const labels = new Map(graph.labels?.map(({ from, to, label }) => [JSON.stringify([from, to]), label]));
  const nodes = [START, ...graph.nodes.map(({ name }) => name), END].flatMap(
    (name) => opened.get(name)?.nodes ?? [{ id: prefix + name, name, data: name }],
  );
  const edges = graph.edges.flatMap(({ from, to, kind }) => {
    if (to === null) return [];
    const [conditional, data] = [kind !== "edge" && kind !== "join", labels.get(JSON.stringify([from, to]))];
    return [{ source: idOf(from, END), target: idOf(to, START), conditional, data }];
  });
  return { nodes, edges: [...edges, ...[...opened.values()].flatMap((inner) => inner.edges)] };
}

function schemasOf({ id, program, view }: Assistant): Fields {
  const keyList = program.keyList.map((key) => ({ ...key, output: key.output || view.allow.state }));
  // An entrypoint takes and gives any value, not the keys behind it.
  const schema = (side: "input" | "output", of = program) => (program.facade ? {} : keysSchemaOf(of, side));
  return {
    graph_id: id,
    input_schema: schema("input"),
    output_schema: schema("output"),
    state_schema: schema("output", { ...program, keyList }),
    config_schema: null,
    context_schema: (view.allow.state && jsonSchemaOf(program.context)) || null,
  };
}

/** How one node leads to another: always, with others, by a router, by a Command, or by a Send. */
export type EdgeKind = "edge" | "join" | "branch" | "goto" | "send";

/** One node of a {@link GraphDescription}. */
export interface NodeDescription {
  readonly name: string;
  /** Present if the node is a graph. */
  readonly subgraph?: GraphDescription;
}

/** One edge of a {@link GraphDescription}. A join has one for each of its sources. */
export interface EdgeDescription {
  /** A node, or `START`. */
  readonly from: string;
  /** A node, or `END`. `null` for a branch whose targets are unknown. */
  readonly to: string | null;
  readonly kind: EdgeKind;
  /** Marks a branch with neither a path map nor `routes`. */
  readonly unknown?: true;
}

/**
 * A graph's structure as plain data, from which every drawing is made.
 *
 * @example
 * const one: GraphDescription = { nodes: [{ name: "a" }], edges: [{ from: START, to: "a", kind: "edge" }] };
 */
export interface GraphDescription {
  /** In the order in which they were added. `START` and `END` are not nodes. */
  readonly nodes: readonly NodeDescription[];
  readonly edges: readonly EdgeDescription[];
  /** The router results that path maps give to branches. */
  readonly labels?: readonly { readonly from: string; readonly to: string; readonly label: string }[];
}

/** Where each node's routers and Commands can go. `stepgraph codegen` writes it. */
export type Routes = Readonly<Record<string, NodeRoutes>>;

/** Where one node's routers and Commands can go. */
interface NodeRoutes {
  readonly branch?: readonly string[];
  readonly goto?: readonly string[];
  readonly send?: readonly string[];
  /** The node may be absent, or have no way to it, as when a flag decides on an edge. */
  readonly optional?: true;
}

/** A JSON Schema (draft 2020-12) of a graph's input or output. */
export interface JsonSchema {
  $schema: string;
  type: "object";
  properties: Record<string, Record<string, unknown>>;
  required: string[];
  additionalProperties: false;
}

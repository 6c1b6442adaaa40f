import { toJsonSchema } from "../../core/schema.js";
import type { Interrupt, Schema } from "../../index.js";
import type { HostedGraph } from "../../integration/index.js";
import { isConversation } from "../../server/messages.js";
import type { FormSchema } from "../protocol.js";

/** What the form for a graph's input asks for. */
export function getInputFormSchema(graph: HostedGraph): FormSchema {
  if (graph.isEntrypoint) return {};
  const schema = graph.describeKeys("input");
  for (const name of Object.keys(schema.properties))
    if (isConversation(graph.keys.get(name))) schema.properties[name] = { format: "chat" };
  return schema;
}

/** What the form for a question's answer asks for. */
export function getAnswerFormSchema(graph: HostedGraph, { path, node, value }: Interrupt): FormSchema {
  const schema = graph.findSubgraph(path)?.findAnswerSchema(node);
  const isApproval = Object(value).type === "approval";
  return schema ? toFormSchema(schema) : isApproval ? { type: "boolean" } : {};
}

/** A schema that cannot describe itself allows any value. */
export function toFormSchema(schema: Schema): FormSchema {
  return toJsonSchema(schema, "input") ?? {};
}

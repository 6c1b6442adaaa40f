import { omitUnchecked, toJsonSchema } from "../../core/schema.js";
import type { Interrupt, Schema } from "../../index.js";
import type { HostedGraph } from "../../integration/index.js";
import { isConversation } from "../../server/messages.js";
import { type FormSchema, isAnySchema } from "../protocol.js";

/** Has Zod and ArkType mark dates and bigints, which they would otherwise describe as any value. */
const LIBRARY_OPTIONS = {
  override({ zodSchema, jsonSchema }: { zodSchema: { _zod: { def: { type: string } } }; jsonSchema: object }): void {
    const { type } = zodSchema._zod.def;
    if (type === "date" || type === "bigint") Object.assign(jsonSchema, { "x-type": type });
  },
  fallback: {
    date: ({ base }: { base: object }) => ({ ...base, "x-type": "date" }),
    default: ({ base }: { base: object }) => base,
  },
};

/** What the form for a graph's input asks for. */
export function getInputFormSchema(graph: HostedGraph): FormSchema {
  if (graph.isEntrypoint) return toFormSchema(graph.inputSchemas.get("input"));
  const { properties, required } = graph.describeKeys("input");
  const fields = Array.from(graph.inputSchemas, ([name, schema]) => [
    name,
    isConversation(graph.keys.get(name)) ? { "x-type": "chat" } : schema ? toFormSchema(schema) : properties[name],
  ]);
  return { type: "object", properties: Object.fromEntries(fields), required };
}

/** The schema with which a question's node parses every answer. */
export function findNodeAnswerSchema(graph: HostedGraph, { path, node }: Interrupt): Schema | undefined {
  return omitUnchecked(graph.findSubgraph(path)?.findAnswerSchema(node));
}

/** What the form for an answer asks for. `recorded` is the schema that was seen when the question was asked. */
export function getAnswerFormSchema(graph: HostedGraph, question: Interrupt, recorded?: FormSchema): FormSchema {
  const { type, toolCallId } = Object(question.value);
  if (type === "approval" && typeof toolCallId === "string") return { "x-type": "approval" };
  // The node's own schema parses an answer first.
  return fillSchema(toFormSchema(findNodeAnswerSchema(graph, question)), recorded);
}

/** A schema that cannot describe itself allows any value. */
export function toFormSchema(schema: Schema | undefined): FormSchema {
  return toJsonSchema(schema, "input", LIBRARY_OPTIONS) ?? {};
}

/** A schema in which each part that allows any value is replaced by that of another. */
export function fillSchema(schema: FormSchema, other: FormSchema | undefined): FormSchema {
  if (!other || schema["x-type"]) return schema;
  if (isAnySchema(schema)) return { ...other, ...schema };
  if (schema.type === "array" && other.items) return { ...schema, items: fillSchema(schema.items ?? {}, other.items) };
  if (!schema.properties) return schema;
  const others = new Map(Object.entries(other.properties ?? {}));
  const filled = Object.entries(schema.properties).map(([name, one]) => [name, fillSchema(one, others.get(name))]);
  return { ...schema, properties: Object.fromEntries(filled) };
}

import type { StandardJSONSchemaV1 } from "@standard-schema/spec";
import type { Interrupt } from "../../../types/api/results.js";
import type { Schema } from "../../core/schema.js";
import type { Compiled } from "../../graph/compiled.js";
import type { Program } from "../../pregel/program.js";
import type { FormSchema } from "../protocol.js";

/** What the form for a graph's input asks for. */
export function getInputFormSchema(graph: Compiled): FormSchema {
  const { facade, inputs } = graph["~program"];
  if (facade) return {};
  const schema = graph.inputJsonSchema();
  for (const [name, { channel }] of inputs) if ("~messages" in channel) schema.properties[name] = { format: "chat" };
  return schema;
}

/** What the form for a question's answer asks for. */
export function getAnswerFormSchema(program: Program, { path, node, value }: Interrupt): FormSchema {
  const asker = path.reduce<Program | undefined>((outer, name) => outer?.nodes.get(name)?.subgraph, program);
  const schema = asker?.nodes.get(node)?.answer;
  const isApproval = Object(value).type === "approval";
  return schema ? toFormSchema(schema) : isApproval ? { type: "boolean" } : {};
}

/** A schema as JSON Schema. One that cannot describe itself allows any value. */
export function toFormSchema(schema: Schema): FormSchema {
  try {
    const { jsonSchema }: Partial<StandardJSONSchemaV1.Props> = schema["~standard"];
    return jsonSchema?.input({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } }) ?? {};
  } catch {
    return {};
  }
}

import type { StandardJSONSchemaV1 } from "@standard-schema/spec";
import type { JsonSchema } from "../../types/api/description.js";
import { ListValue } from "../channels/aggregate.js";
import { Topic } from "../channels/topic.js";
import { absenceOf } from "../pregel/absence.js";
import type { Entrance, Program } from "../pregel/program.js";

/** The JSON Schema of what a caller passes or gets. A key whose schema cannot describe itself allows any value. */
export function jsonSchemaOf({ inputs, keyList }: Program, side: "input" | "output"): JsonSchema {
  const entrances = side === "input" ? [...inputs.values()] : keyList.filter(({ output }) => output);
  const isRequired = (entrance: Entrance): boolean => {
    const { key } = entrance;
    const [absence, own] = [absenceOf(entrance), absenceOf(key)];
    if (side === "input") return absence === "required" && key.single && typeof own !== "function";
    return key.kind === "reducer" || key.kind === "topic" || absence === "required" || typeof absence === "function";
  };
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    properties: Object.fromEntries(entrances.map((entrance) => [entrance.key.name, propertyOf(entrance, side)])),
    required: entrances.filter(isRequired).map(({ key }) => key.name),
    additionalProperties: false,
  };
}

function propertyOf({ key, channel, schema }: Entrance, side: "input" | "output"): Record<string, unknown> {
  const converter = (schema as Partial<StandardJSONSchemaV1> | undefined)?.["~standard"]?.jsonSchema;
  try {
    const { $schema, ...property } = converter![side]({ target: "draft-2020-12" });
    // Its references start at its own root, which now lies under the key.
    const root = `#/properties/${encodeURIComponent(key.name.replaceAll("~", "~0").replaceAll("/", "~1"))}`;
    return JSON.parse(JSON.stringify(property), (name, value) =>
      name === "$ref" && value[0] === "#" ? root + value.slice(1) : value,
    );
  } catch {
    return channel instanceof ListValue || channel instanceof Topic ? { type: "array" } : {};
  }
}

import type { JsonSchema } from "../../types/api/description.js";
import { ListValue } from "../channels/aggregate.js";
import { getEmptyRule } from "../channels/defaults.js";
import type { InputBinding, StateShape } from "../channels/keys.js";
import { Topic } from "../channels/topic.js";
import { toJsonSchema } from "../core/schema.js";

/** The JSON Schema of what a caller passes or gets, or of the whole state. A key that cannot describe itself allows any value. */
export function describeKeys({ inputs, keyList }: StateShape, part: "input" | "output" | "state"): JsonSchema {
  const side = part === "input" ? part : "output";
  const keys = keyList.filter(({ output }) => output || part === "state");
  const bindings =
    side === "input" ? [...inputs.values()] : keys.map((key) => ({ key, channel: key.channel, schema: key.schema }));
  const isRequired = ({ key, channel }: InputBinding): boolean => {
    const [rule, own] = [getEmptyRule(channel), getEmptyRule(key.channel)];
    if (side === "input") return rule === "required" && key.single && typeof own !== "function";
    return key.kind === "reducer" || key.kind === "topic" || rule === "required" || typeof rule === "function";
  };
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    properties: Object.fromEntries(bindings.map((binding) => [binding.key.name, describeKey(binding, side)])),
    required: bindings.filter(isRequired).map(({ key }) => key.name),
    additionalProperties: false,
  };
}

function describeKey({ key, channel, schema }: InputBinding, side: "input" | "output"): Record<string, unknown> {
  const isList = channel instanceof ListValue || channel instanceof Topic;
  const { $schema, ...property } = toJsonSchema(schema, side) ?? (isList ? { type: "array" } : {});
  // Its references start at its own root, which now lies under the key.
  const root = `#/properties/${encodeURIComponent(key.name.replaceAll("~", "~0").replaceAll("/", "~1"))}`;
  return JSON.parse(JSON.stringify(property), (name, value) =>
    name === "$ref" && value[0] === "#" ? root + value.slice(1) : value,
  );
}

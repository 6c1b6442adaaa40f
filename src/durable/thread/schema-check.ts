// Finds stored values that no longer fit their schemas. What is stored is a schema's output, so only a schema that gives
// back the kind of value that it takes can tell. A frame notes which schemas it fits, and is checked when they change.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Key, Write } from "../../channels/keys.js";
import { LastValue } from "../../channels/last-value.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { hashText } from "../../core/ids.js";
import type { MaybePromise } from "../../core/promise.js";
import { formatIssue, omitUnchecked, type Schema, toJsonSchema } from "../../core/schema.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { decodeWrite } from "../format/decode-frame.js";
import type { FrameRecord, TaskRecord } from "../format/records.js";

/** The schemas of a graph that can check stored values, by key and by node, and a hash of what they allow. */
interface SchemaSet {
  readonly keys: ReadonlyMap<string, Schema>;
  readonly payloads: ReadonlyMap<string, Schema>;
  readonly hash: string | undefined;
}

const schemasByProgram = new WeakMap<Program["keys"], SchemaSet>();

/** Writes that are about to be applied to a frame's state. */
export interface PendingWrites {
  /** Those that have just been parsed. They replace their keys. */
  readonly parsed?: readonly Write[];
  /** Those that were stored. */
  readonly stored?: readonly Write[];
}

/** A stored value, the schema that can check it, and how a message names it. */
type ValueToCheck = readonly [what: string, schema: Schema | undefined, read: () => unknown];

/** The frame, with a note that it fits the graph's schemas. Throws if it does not. */
export function checkStoredValues<Frame extends FrameRecord>(
  frame: Frame,
  program: Program,
  codec: ValueCodec,
  pending: PendingWrites = {},
): MaybePromise<Frame> {
  const schemas = schemasByProgram.get(program.keys) ?? findSchemas(program);
  schemasByProgram.set(program.keys, schemas);
  if (schemas.hash === frame.schemas) return frame;
  const check = async ([what, schema, read]: ValueToCheck): Promise<void> => {
    const issue = schema && (await findIssue(schema, read()));
    if (!issue) return;
    const problem = `Thread '${codec.threadId}' holds ${what} that no longer fits its schema: ${formatIssue(issue)}.`;
    throw new GraphError("MIGRATION_NEEDED", `${problem} Convert it with compile({ migrate }).`);
  };
  const values = listValuesToCheck(frame, program, codec, schemas, pending);
  return Promise.all(values.map(check)).then(() => ({ ...frame, schemas: schemas.hash }));
}

function listValuesToCheck(
  { values = {}, tasks = [], waiting = [] }: FrameRecord,
  program: Program,
  codec: ValueCodec,
  schemas: SchemaSet,
  { parsed = [], stored = [] }: PendingWrites,
): ValueToCheck[] {
  const replaced = new Set(parsed.map(({ key }) => key.name));
  const describeKey = (name: string, read: () => unknown): ValueToCheck => [
    `a value of '${name}'`,
    replaced.has(name) ? undefined : schemas.keys.get(name),
    () => omitDefault(read(), program.keys.get(name), codec),
  ];
  const describeTask = ({ node, payload, effects }: TaskRecord): ValueToCheck[] =>
    effects
      ? [
          ...effects.writes.map(([name, ...value]) => describeKey(name, () => decodeWrite(value, codec))),
          ...effects.next.flatMap(describeTask),
        ]
      : [[`a payload for '${node}'`, schemas.payloads.get(node), () => payload && codec.decode(payload)]];
  return [
    ...Object.entries(values).map(([name, json]) => describeKey(name, () => json && codec.decode(json))),
    ...stored.map(({ key, value }) => describeKey(key.name, () => value)),
    ...[...tasks, ...waiting].flatMap(describeTask),
  ];
}

/** A channel's default has never had to pass its schema. */
function omitDefault(value: unknown, key: Key | undefined, codec: ValueCodec): unknown {
  const fallback = key?.channel instanceof LastValue ? key.channel.fallback : undefined;
  return fallback && codec.isSame(value, fallback()) ? undefined : value;
}

async function findIssue(schema: Schema, value: unknown): Promise<StandardSchemaV1.Issue | undefined> {
  if (value === undefined) return undefined;
  try {
    const result = await schema["~standard"].validate(value);
    return result.issues ? result.issues.find((issue) => !isRefinement(issue)) : findGap(value, result.value, []);
  } catch (error) {
    return { message: getMessage(error) };
  }
}

/** A refinement may look at the clock or at a database, and so refuse today what it took yesterday. */
function isRefinement(issue: StandardSchemaV1.Issue): boolean {
  return ["custom", "check", "predicate"].includes(Reflect.get(issue, "code") ?? Reflect.get(issue, "type"));
}

/** A field that the schema now fills with a default, and that a node would count on. */
function findGap(stored: unknown, parsed: unknown, path: readonly string[]): StandardSchemaV1.Issue | undefined {
  if (stored === undefined && parsed !== undefined) return { message: "A field with a default is missing", path };
  if (stored === parsed || !(isPlainObject(parsed) || Array.isArray(parsed))) return undefined;
  for (const [name, part] of Object.entries(parsed)) {
    const gap = findGap(Reflect.get(Object(stored), name), part, [...path, name]);
    if (gap) return gap;
  }
  return undefined;
}

function findSchemas({ keyList, nodes, inputs }: Program): SchemaSet {
  const descriptions: string[] = [];
  const keepPlainSchemas = (entries: (readonly [string, Schema | undefined])[]): Map<string, Schema> =>
    new Map(
      entries.flatMap(([name, schema]) => {
        const description = schema && describePlainSchema(schema);
        return schema && description && descriptions.push(name, description) ? [[name, schema] as const] : [];
      }),
    );
  // What came in through another schema has never had to pass the key's own.
  const keys = keepPlainSchemas(
    keyList.map(({ name, schema }) => [name, (inputs.get(name)?.schema ?? schema) === schema ? schema : undefined]),
  );
  const payloads = keepPlainSchemas(Array.from(nodes.values(), ({ name, input }) => [name, omitUnchecked(input)]));
  return { keys, payloads, hash: descriptions.length > 0 ? hashText(descriptions.join()) : undefined };
}

/** What a schema allows, as text, if it is known to give back the kind of value that it takes. */
function describePlainSchema(schema: Schema): string | undefined {
  if (schema["~standard"].vendor === "valibot") {
    // Its schemas are plain data, and have no JSON Schema of their own.
    const text = JSON.stringify(schema, (key, value) =>
      key === "~standard" ? undefined : typeof value === "bigint" ? `${value}` : value,
    );
    return /"kind":"transformation"|"type":"lazy"/.test(text) ? undefined : text;
  }
  let transforms = false;
  const override = ({ zodSchema }: { zodSchema: { type?: string } }): void => {
    transforms ||= zodSchema.type === "pipe" || zodSchema.type === "transform";
  };
  const [input, output] = (["input", "output"] as const).map((side) => toJsonSchema(schema, side, { override }));
  // A default makes a field optional on the way in, and stripping makes an object closed on the way out.
  const describe = (json: unknown): string =>
    JSON.stringify(json, (key, value) =>
      ["required", "additionalProperties", "default"].includes(key) && !isPlainObject(value) ? undefined : value,
    );
  return input && !transforms && describe(input) === describe(output) ? JSON.stringify(input) : undefined;
}

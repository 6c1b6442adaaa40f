// Finds stored values that no longer fit their keys. A frame notes which schemas it fits, and is checked when they change.
import { ListValue } from "../../channels/aggregate.js";
import type { Key, Write } from "../../channels/keys.js";
import { LastValue } from "../../channels/last-value.js";
import { describeType } from "../../core/errors.js";
import { hashText } from "../../core/ids.js";
import { Overwrite } from "../../core/overwrite.js";
import type { MaybePromise } from "../../core/promise.js";
import { formatIssue, omitUnchecked, type Schema } from "../../core/schema.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { decodeWrite } from "../format/decode-frame.js";
import { MisfitError } from "../format/misfit.js";
import type { FrameRecord, TaskRecord } from "../format/records.js";
import { describeOutput, findOutputIssue } from "./schema-output.js";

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

/** A stored value, the schema that can check it, and the key or the node that it is for. */
type ValueToCheck = readonly [kind: "value" | "payload", name: string, schema: Schema | undefined, read: () => unknown];

/** The frame, with a note that it fits the graph's schemas. Throws if it does not. */
export function checkStoredValues<Frame extends FrameRecord>(
  frame: Frame,
  program: Program,
  codec: ValueCodec,
  pending: PendingWrites = {},
): MaybePromise<Frame> {
  checkLists(frame, program, codec, pending);
  const schemas = schemasByProgram.get(program.keys) ?? findSchemas(program);
  schemasByProgram.set(program.keys, schemas);
  if (schemas.hash === frame.schemas) return frame;
  const check = async ([kind, name, schema, read]: ValueToCheck): Promise<void> => {
    const issue = schema && (await findOutputIssue(schema, read()));
    if (!issue) return;
    const what = kind === "value" ? `a value of '${name}'` : `a payload for '${name}'`;
    const problem = `Thread '${codec.threadId}' holds ${what} that no longer fits its schema: ${formatIssue(issue)}.`;
    throw new MisfitError(kind, name, `${problem} Convert it with compile({ migrate }).`);
  };
  const values = listValuesToCheck(frame, program, codec, schemas, pending);
  return Promise.all(values.map(check)).then(() => ({ ...frame, schemas: schemas.hash }));
}

/** A list has no schema, but its key may once have held something else. */
function checkLists(
  { values = {} }: FrameRecord,
  program: Program,
  codec: ValueCodec,
  { parsed }: PendingWrites,
): void {
  for (const key of program.keyList) {
    const isList = key.channel instanceof ListValue || key.kind === "topic";
    const json = isList && Object.hasOwn(values, key.name) ? values[key.name] : undefined;
    const value = json === undefined || Array.isArray(json) ? [] : codec.decode(json);
    if (value === undefined || Array.isArray(value)) continue;
    if (parsed?.some((write) => write.key === key && write.value instanceof Overwrite)) continue;
    const problem = `Thread '${codec.threadId}' holds ${describeType(value)} in '${key.name}', which is now a list.`;
    throw new MisfitError("value", key.name, `${problem} Convert it with compile({ migrate }).`);
  }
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
    "value",
    name,
    replaced.has(name) ? undefined : schemas.keys.get(name),
    () => omitDefault(read(), program.keys.get(name), codec),
  ];
  const describeTask = ({ node, payload, effects }: TaskRecord): ValueToCheck[] =>
    effects
      ? [
          ...effects.writes.map(([name, ...value]) => describeKey(name, () => decodeWrite(value, codec))),
          ...effects.next.flatMap(describeTask),
        ]
      : [["payload", node, schemas.payloads.get(node), () => payload && codec.decode(payload)]];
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

function findSchemas({ keyList, nodes, inputs }: Program): SchemaSet {
  const descriptions: string[] = [];
  const keepUsableSchemas = (entries: (readonly [string, Schema | undefined])[]): Map<string, Schema> =>
    new Map(
      entries.flatMap(([name, schema]) => {
        const description = schema && describeOutput(schema);
        return schema && description && descriptions.push(name, description) ? [[name, schema] as const] : [];
      }),
    );
  // What came in through another schema has never had to pass the key's own.
  const keys = keepUsableSchemas(
    keyList.map(({ name, schema }) => [name, (inputs.get(name)?.schema ?? schema) === schema ? schema : undefined]),
  );
  const payloads = keepUsableSchemas(Array.from(nodes.values(), ({ name, input }) => [name, omitUnchecked(input)]));
  return { keys, payloads, hash: descriptions.length > 0 ? hashText(descriptions.join()) : undefined };
}

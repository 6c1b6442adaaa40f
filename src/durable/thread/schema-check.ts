// Finds stored values that no longer fit their schemas. What is stored is a schema's output, so only a schema that gives
// back the kind of value that it takes can tell. A frame notes which schemas it fits, and is checked when they change.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Write } from "../../channels/keys.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { hashText } from "../../core/ids.js";
import type { MaybePromise } from "../../core/promise.js";
import { formatIssue, omitUnchecked, type Schema, toJsonSchema } from "../../core/schema.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { decodeWrite } from "../format/decode-frame.js";
import { type FrameRecord, isSettled } from "../format/records.js";

/** The schemas of a graph that can judge stored values, by key and by node, and a hash of what they allow. */
interface Judges {
  readonly keys: ReadonlyMap<string, Schema>;
  readonly payloads: ReadonlyMap<string, Schema>;
  readonly hash: string | undefined;
}

const judgesByProgram = new WeakMap<Program["keys"], Judges>();

/** The frame, with a note that it fits the graph's schemas. Throws if it does not, where `later` writes do not mend it. */
export function checkStoredValues<Frame extends FrameRecord>(
  frame: Frame,
  program: Program,
  codec: ValueCodec,
  later: readonly Write[] = [],
): MaybePromise<Frame> {
  const judges = judgesByProgram.get(program.keys) ?? findJudges(program);
  judgesByProgram.set(program.keys, judges);
  if (judges.hash === frame.schemas) return frame;
  const check = async (schema: Schema | undefined, what: string, read: () => unknown): Promise<void> => {
    const value = schema && read();
    const { issues } = value === undefined ? { issues: undefined } : await validate(schema, value);
    // A refinement may look at the clock or at a database, and so refuse today what it took yesterday.
    const misfit = issues?.find(
      (issue) => !["custom", "check", "predicate"].includes(Reflect.get(issue, "code") ?? Reflect.get(issue, "type")),
    );
    const problem = `Thread '${codec.threadId}' holds ${what} that no longer fits its schema`;
    if (misfit)
      throw new GraphError(
        "MIGRATION_NEEDED",
        `${problem}: ${formatIssue(misfit)}. Convert it with compile({ migrate }).`,
      );
  };
  const checkKey = (name: string, read: () => unknown): Promise<void> =>
    check(later.some(({ key }) => key.name === name) ? undefined : judges.keys.get(name), `a value of '${name}'`, read);
  const checks = Object.entries(frame.values ?? {}).map(([name, json]) =>
    checkKey(name, () => codec.decode(json ?? null)),
  );
  for (const task of [...(frame.tasks ?? []), ...(frame.waiting ?? [])]) {
    for (const [name, ...value] of task.effects?.writes ?? [])
      checks.push(checkKey(name, () => decodeWrite(value, codec)));
    if (task.payload === undefined || isSettled(task)) continue;
    const payload = codec.decode(task.payload);
    if (program.nodes.get(task.node)?.input)
      checks.push(check(judges.payloads.get(task.node), `a payload for '${task.node}'`, () => payload));
  }
  return Promise.all(checks).then(() => ({ ...frame, schemas: judges.hash }));
}

async function validate(
  schema: Schema | undefined,
  value: unknown,
): Promise<Pick<StandardSchemaV1.Result<unknown>, "issues">> {
  try {
    return (await schema?.["~standard"].validate(value)) ?? {};
  } catch (error) {
    return { issues: [{ message: getMessage(error) }] };
  }
}

function findJudges({ keyList, nodes, inputs }: Program): Judges {
  const descriptions: string[] = [];
  const keepJudges = (entries: (readonly [string, Schema | undefined])[]): Map<string, Schema> =>
    new Map(
      entries.flatMap(([name, schema]) => {
        const description = schema && describePlainSchema(schema);
        return schema && description && descriptions.push(name, description) ? [[name, schema] as const] : [];
      }),
    );
  // What came in through another schema has never had to pass the key's own.
  const keys = keepJudges(
    keyList.map(({ name, schema }) => [name, (inputs.get(name)?.schema ?? schema) === schema ? schema : undefined]),
  );
  const payloads = keepJudges(Array.from(nodes.values(), ({ name, input }) => [name, omitUnchecked(input)]));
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

// Judges whether a stored value could be a schema's output. Standard Schema can only validate input, which is the same
// thing unless the schema transforms, or has a fallback that need not pass it. Such a schema is taken apart, where its
// library shows how, and each part judges its own piece of the value:
//
//     z.object({ id: z.string(), size: z.string().transform(Number) })    `id` is checked, and `size` is not
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { canonicalize } from "../../core/canonical.js";
import { describeType, getMessage } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { isSchema, type Schema, toJsonSchema } from "../../core/schema.js";

type Issue = StandardSchemaV1.Issue;
type Path = readonly string[];

/** The fields that are read of a Zod schema's definition, or of a Valibot schema, which is its own definition. */
interface Definition {
  readonly type?: string;
  readonly shape?: Record<string, Schema>;
  readonly entries?: Record<string, Schema>;
  readonly element?: Schema;
  readonly item?: Schema;
  readonly innerType?: Schema;
  readonly wrapped?: Schema;
  readonly out?: Schema;
  readonly options?: readonly unknown[];
  readonly pipe?: readonly { readonly kind: string }[];
}

const ZOD_PARTS = "element innerType keyType valueType options items rest left right in out catchall".split(" ");
const ZOD_TRANSFORMS = ["pipe", "transform", "success"];
const ZOD_FALLBACKS = ["default", "catch"];

/** What a schema allows, as text, or nothing if it cannot judge any stored value. */
export function describeOutput(schema: Schema): string | undefined {
  if (isValibot(schema)) return stringifyValibot(schema);
  const input = toJsonSchema(schema, "input");
  // JSON Schema has no words for a Map, a date or a bigint.
  if (getDefinition(schema)) return JSON.stringify([input, listZodTypes(schema)]);
  return input && !transforms(schema) ? JSON.stringify(input) : undefined;
}

/** Why a value is no output of a schema. A key that is empty has nothing to judge. */
export async function findOutputIssue(schema: Schema, value: unknown): Promise<Issue | undefined> {
  return value === undefined ? undefined : getJudge(schema)(value, []);
}

type Judge = (value: unknown, path: Path) => Promise<Issue | undefined>;

const judges = new WeakMap<Schema, Judge>();

function getJudge(schema: Schema): Judge {
  const known = judges.get(schema);
  if (known) return known;
  const isTransforming = transforms(schema);
  const hasFallback = listZodTypes(schema).some((type) => ZOD_FALLBACKS.includes(type));
  const judge =
    (isTransforming || hasFallback ? createJudgeOfParts(schema) : undefined) ??
    (async (value, path) => (isTransforming ? undefined : findInputIssue(schema, value, path)));
  judges.set(schema, judge);
  return judge;
}

function createJudgeOfParts(schema: Schema): Judge | undefined {
  const definition = getDefinition(schema) ?? {};
  if (definition.pipe?.some(({ kind }, index) => index > 0 && kind !== "validation" && kind !== "metadata")) return;
  const { type = "", shape = definition.entries, element = definition.item, options } = definition;
  const inner = definition.out ?? definition.innerType ?? definition.wrapped;
  if (shape) return (value, path) => judgeFields(shape, value, path);
  if (element) return (value, path) => judgeItems(element, value, path);
  if (options) return (value, path) => judgeOptions(options.filter(isSchema), value, path);
  if (inner && type !== "success") return (value, path) => judgeWrapped(schema, inner, value, path);
  return undefined;
}

async function judgeFields(fields: Record<string, Schema>, value: unknown, path: Path): Promise<Issue | undefined> {
  if (!isPlainObject(value)) return { message: "Expected an object", path };
  const present = Object.entries(fields).filter(([name, field]) => value[name] !== undefined || !isOptional(field));
  const issues = await Promise.all(present.map(([name, field]) => getJudge(field)(value[name], [...path, name])));
  return issues.find(Boolean);
}

async function judgeItems(item: Schema, value: unknown, path: Path): Promise<Issue | undefined> {
  if (!Array.isArray(value)) return { message: "Expected an array", path };
  const issues = await Promise.all(value.map((one, index) => getJudge(item)(one, [...path, `${index}`])));
  return issues.find(Boolean);
}

async function judgeOptions(options: readonly Schema[], value: unknown, path: Path): Promise<Issue | undefined> {
  const issues = await Promise.all(options.map((option) => getJudge(option)(value, path)));
  return issues.every(Boolean) ? issues[0] : undefined;
}

/** A wrapper also gives values that its inner schema would refuse: nothing, `null`, or a fallback. */
async function judgeWrapped(schema: Schema, inner: Schema, value: unknown, path: Path): Promise<Issue | undefined> {
  const { type = "" } = getDefinition(schema) ?? {};
  if (type === "default" && value === undefined) return findInputIssue(schema, value, path);
  const isAllowed =
    value === null ? /nullable|nullish/.test(type) : value === undefined && /optional|nullish/.test(type);
  const issue = isAllowed ? undefined : await getJudge(inner)(value, path);
  if (!issue || !ZOD_FALLBACKS.includes(type)) return issue;
  const result = await schema["~standard"].validate(type === "default" ? undefined : value);
  const isFallback = !result.issues && canonicalize(result.value) === canonicalize(value);
  return isFallback ? undefined : issue;
}

async function findInputIssue(schema: Schema, value: unknown, path: Path): Promise<Issue | undefined> {
  try {
    const result = await schema["~standard"].validate(value);
    if (!result.issues) return findGap(value, result.value, path);
    const issue = result.issues.find((one) => !isRefinement(one));
    return issue && { message: issue.message, path: [...path, ...(issue.path ?? [])] };
  } catch (error) {
    return { message: getMessage(error), path };
  }
}

/** A refinement may look at the clock or at a database, and so refuse today what it took yesterday. */
function isRefinement(issue: Issue): boolean {
  return ["custom", "check", "predicate"].includes(Reflect.get(issue, "code") ?? Reflect.get(issue, "type"));
}

/** What the schema would now fill in or coerce, and a node would count on. */
function findGap(stored: unknown, parsed: unknown, path: Path): Issue | undefined {
  if (stored === parsed || parsed === undefined) return undefined;
  if (stored === undefined) return { message: "A field with a default is missing", path };
  if (typeof stored !== typeof parsed) return { message: `Expected ${describeType(parsed)}`, path };
  if (!(isPlainObject(parsed) || Array.isArray(parsed))) return undefined;
  for (const [name, part] of Object.entries(parsed)) {
    const gap = findGap(Reflect.get(Object(stored), name), part, [...path, name]);
    if (gap) return gap;
  }
  return undefined;
}

/** Whether a schema may give back another kind of value than it takes. */
function transforms(schema: Schema): boolean {
  if (isValibot(schema)) return /"kind":"transformation"|"type":"lazy"/.test(stringifyValibot(schema));
  if (getDefinition(schema)) return listZodTypes(schema).some((type) => ZOD_TRANSFORMS.includes(type));
  // A default makes a field optional on the way in, and stripping makes an object closed on the way out.
  const describe = (side: "input" | "output"): string =>
    JSON.stringify(toJsonSchema(schema, side), (key, value) =>
      ["required", "additionalProperties", "default"].includes(key) && !isPlainObject(value) ? undefined : value,
    );
  return describe("input") !== describe("output");
}

function isOptional(schema: Schema): boolean {
  return /^(exact_)?optional$/.test(getDefinition(schema)?.type ?? "") && Reflect.get(schema, "default") === undefined;
}

/** The types of a Zod schema and of all those within it. */
function listZodTypes(root: Schema): string[] {
  const found = new Set([root]);
  for (const schema of found) {
    const { def = {}, innerType } = Reflect.get(schema, "_zod") ?? {};
    const parts = [innerType, ...Object.values(def.shape ?? {}), ...ZOD_PARTS.flatMap((name) => def[name])];
    // A lazy schema that is made anew at each level has no end.
    for (const part of parts) if (isSchema(part) && found.size < 10_000) found.add(part);
  }
  return Array.from(found, (schema) => Reflect.get(schema, "_zod")?.def.type ?? "");
}

function getDefinition(schema: Schema): Definition | undefined {
  return isValibot(schema) ? Object(schema) : Reflect.get(schema, "_zod")?.def;
}

function isValibot(schema: Schema): boolean {
  return schema["~standard"].vendor === "valibot";
}

/** Its schemas are plain data, and have no JSON Schema of their own. */
function stringifyValibot(schema: Schema): string {
  return JSON.stringify(schema, (key, value) =>
    key === "~standard" ? undefined : typeof value === "bigint" ? `${value}` : value,
  );
}

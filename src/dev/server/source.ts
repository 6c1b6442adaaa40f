// What only the source knows of a file's graphs: where Commands and routers lead, and the types of keys that have no
// schema. For `topic: lastValue<string>()`, the form can then take `2024` as text.
import { ts } from "ts-morph";
import { loadSource } from "../../../codegen/draw.js";
import { toAbsolutePath } from "../../../codegen/project/config.js";
import { getChecker } from "../../../codegen/project/program.js";
import { describeGraph } from "../../../codegen/read/description.js";
import { listFacts, readGraphTypes } from "../../../codegen/read/facts.js";
import { findGraphs, readGraph, type SourceGraph } from "../../../codegen/read/graphs.js";
import { findItemType, findPropertyType, isVague, listMembers, toLiteral } from "../../../codegen/read/types.js";
import { Value } from "../../../codegen/read/value.js";
import type { GraphDescription } from "../../../types/api/description.js";
import type { FormSchema, GraphView } from "../protocol.js";

/** Types may be recursive, and a form shows only an example of what lies deeper. */
const MAX_DEPTH = 4;
const MAX_PROPERTIES = 60;

/** What the source tells of one exported graph. */
interface ExportFacts {
  readonly description?: GraphDescription | undefined;
  readonly input?: FormSchema | undefined;
  readonly context?: FormSchema | undefined;
  /** Its properties are the names of the mail. */
  readonly inbox?: FormSchema | undefined;
  readonly answers?: GraphView["answers"] | undefined;
}

/** What the source tells of a file. */
export interface SourceFacts {
  readonly exports: ReadonlyMap<string, ExportFacts>;
  /** Every graph that it compiles, or a file that it imports does. */
  readonly descriptions: readonly GraphDescription[];
}

/** Reads a file's graphs. `paths` has the way to each from the file's exports. */
export function readSource(path: string, paths: ReadonlyMap<string, readonly string[]>): SourceFacts {
  const { program, file } = loadSource(toAbsolutePath(path));
  const ownFiles = program
    .getSourceFiles()
    .filter(
      (one) => !one.isDeclarationFile && !one.fileName.includes("/node_modules/") && one.text.includes("compile"),
    );
  const descriptions = ownFiles.flatMap((one) => findGraphs(program, one)).flatMap((graph) => tryDescribe(graph) ?? []);
  const exports = Array.from(paths, ([name, way]) => [name, readExport(findExport(program, file, way))] as const);
  return { descriptions, exports: new Map(exports) };
}

function findExport(program: ts.Program, file: ts.SourceFile, [name, key]: readonly string[]): Value | undefined {
  const checker = getChecker(program);
  const module = checker.getSymbolAtLocation(file);
  const exported = module && checker.getExportsOfModule(module).find((symbol) => symbol.name === name);
  const outer = exported && exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
  const symbol = outer && key !== undefined ? checker.getTypeOfSymbol(outer).getProperty(key) : outer;
  const node = symbol?.valueDeclaration;
  return node && new Value(program, ts.isExportAssignment(node) ? node.expression : node);
}

function readExport(value: Value | undefined): ExportFacts {
  if (!value) return {};
  const { checker } = value;
  const read = (type: ts.Type | undefined, ...path: string[]): FormSchema | undefined => {
    const found = findPropertyType(checker, type, ...path);
    return found && describeType(checker, found, 0);
  };
  const types = readGraphTypes(value);
  if (!types) return { input: read(value.type, "~entrypoint", "input") };
  const answers = listFacts(checker, types, "asks").flatMap((fact) => {
    const node = toLiteral(checker, findPropertyType(checker, fact, "node"));
    const answer = findPropertyType(checker, fact, "answer");
    // A breakpoint's answer is `never`.
    return node !== undefined && answer && listMembers(answer).length > 0
      ? [[node, describeType(checker, answer, 0)] as const]
      : [];
  });
  const [input, context, inbox] = ["input", "contextIn", "inboxIn"].map((part) => read(types.spec, part));
  return { description: tryDescribe(readGraph(value)), input, context, inbox, answers };
}

/** A graph that is built in a loop cannot be described, which must not cost the others their routes. */
function tryDescribe(graph: SourceGraph | undefined): GraphDescription | undefined {
  return graph?.gaps.length === 0 ? describeGraph(graph) : undefined;
}

function describeType(checker: ts.TypeChecker, type: ts.Type, depth: number): FormSchema {
  const members = listMembers(type).filter(({ flags }) => !(flags & ts.TypeFlags.VoidLike));
  // In place of a reducer's update, a caller may pass an Overwrite.
  const options = members
    .filter((one) => !one.getProperty("~overwrite"))
    .map((one) => describeMember(checker, one, depth));
  if (options.length === 2 && options.every((one) => typeof one.const === "boolean")) return { type: "boolean" };
  return options.length > 1 ? { anyOf: options } : (options[0] ?? {});
}

function describeMember(checker: ts.TypeChecker, type: ts.Type, depth: number): FormSchema {
  const { flags } = type;
  if (isVague(type)) return {};
  if (type.isStringLiteral() || type.isNumberLiteral()) return { const: type.value };
  if (flags & ts.TypeFlags.BooleanLiteral) return { const: toLiteral(checker, type) === "true" };
  if (flags & ts.TypeFlags.Null) return { type: "null" };
  if (flags & ts.TypeFlags.StringLike) return { type: "string" };
  if (flags & ts.TypeFlags.NumberLike) return { type: "number" };
  if (flags & ts.TypeFlags.BigIntLike) return { "x-type": "bigint" };
  if (type.getSymbol()?.name === "Date") return { "x-type": "date" };
  // A branded string or number.
  const primitive = type.isIntersection() && type.types.find((part) => !(part.flags & ts.TypeFlags.Object));
  if (primitive) return describeMember(checker, primitive, depth);
  if (checker.isTupleType(type)) return { type: "array" };
  const item = findItemType(checker, type);
  if (item) return { type: "array", items: depth < MAX_DEPTH ? describeType(checker, item, depth + 1) : {} };
  return type.getCallSignatures().length > 0 ? {} : describeObject(checker, type, depth);
}

function describeObject(checker: ts.TypeChecker, type: ts.Type, depth: number): FormSchema {
  const all = checker.getPropertiesOfType(type);
  const isTooLarge = depth >= MAX_DEPTH || (depth > 0 && all.length > MAX_PROPERTIES);
  if (isTooLarge || type.getStringIndexType()) return { type: "object" };
  if (all.length === 0) return {};
  // Nobody can type a function, so it gets no field.
  const data = all.filter((one) => checker.getTypeOfSymbol(one).getNonNullableType().getCallSignatures().length === 0);
  const entries = data.map((one) => [one.name, describeType(checker, checker.getTypeOfSymbol(one), depth + 1)]);
  return { type: "object", properties: Object.fromEntries(entries) };
}

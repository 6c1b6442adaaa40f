// What only the source knows of a file's graphs: where Commands and routers lead, and the types of keys that have no
// schema. For `topic: lastValue<string>()`, the form can then take `2024` as text.
import { ts } from "ts-morph";
import { loadSource } from "../../../codegen/draw.js";
import { toAbsolutePath } from "../../../codegen/project/config.js";
import { getChecker } from "../../../codegen/project/program.js";
import { describeGraph } from "../../../codegen/read/description.js";
import { listFacts, readGraphTypes } from "../../../codegen/read/facts.js";
import { findGraphs, readGraph, type SourceGraph } from "../../../codegen/read/graphs.js";
import { findPropertyType, listMembers, toLiteral } from "../../../codegen/read/types.js";
import { Value } from "../../../codegen/read/value.js";
import type { GraphDescription } from "../../../types/api/description.js";
import type { FormSchema, GraphView } from "../protocol.js";
import { describeType } from "./source-types.js";

/** What the source tells of one exported graph. */
interface ExportFacts {
  readonly description?: GraphDescription | undefined;
  readonly input?: FormSchema | undefined;
  readonly context?: FormSchema | undefined;
  readonly state?: FormSchema | undefined;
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
    return found && describeType(checker, found);
  };
  const types = readGraphTypes(value);
  if (!types) return { input: read(value.type, "~entrypoint", "input") };
  const answers = listFacts(checker, types, "asks").flatMap((fact) => {
    const node = toLiteral(checker, findPropertyType(checker, fact, "node"));
    const answer = findPropertyType(checker, fact, "answer");
    // A breakpoint's answer is `never`.
    return node !== undefined && answer && listMembers(answer).length > 0
      ? [[node, describeType(checker, answer)] as const]
      : [];
  });
  const [input, state, context, inbox] = ["input", "stored", "contextIn", "inboxIn"].map((part) =>
    read(types.spec, part),
  );
  return { description: tryDescribe(readGraph(value)), input, state, context, inbox, answers };
}

/** A graph that is built in a loop cannot be described, which must not cost the others their routes. */
function tryDescribe(graph: SourceGraph | undefined): GraphDescription | undefined {
  return graph?.gaps.length === 0 ? describeGraph(graph) : undefined;
}

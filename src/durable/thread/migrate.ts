// Brings a stored frame up to its graph's latest migration. Checkpoints never change, so this is done at each read.
//
// A subgraph's frame goes through its own graph's steps, then through its parent's, and so on outwards. A step of an
// outer graph reaches the keys that the two share, unless a nearer graph's migration has changed them.
import { GraphError, getMessage } from "../../core/errors.js";
import { suggestName } from "../../core/suggest.js";
import type { Scope } from "../../engine/frame.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { MisfitError } from "../format/misfit.js";
import { type FrameRecord, OWN_GRAPH, type TaskRecord, type ThreadRecord } from "../format/records.js";
import type { Conversion } from "./conversion.js";
import { FrameConverter, parseJoinId } from "./convert-frame.js";
import { type Converted, createStep, inheritStep, type MigrationStep, renameNode } from "./migration-step.js";
import { renameSubgraphPayloads } from "./subgraph-payloads.js";

/** What a frame is read for. One that is only shown may keep a payload that could not be handed to a node. */
export type Purpose = "run" | "show";

/** The steps that one frame has been through, grouped by the graph that they belong to, nearest first. */
type Conversions = readonly (readonly Conversion[])[];

/** A frame as its graph now expects it, with its subgraphs, and for a thread their memories. */
export function migrateFrame(frame: ThreadRecord, program: Program, codec: ValueCodec, purpose: Purpose): ThreadRecord {
  const latest = getLatestVersion(program);
  try {
    const isLatest = (frame.version ?? 0) === latest;
    const migrated = isLatest ? frame : new Migrator(codec, purpose).migrate(frame, program, []);
    return renameSubgraphPayloads(migrated, program, codec);
  } catch (cause) {
    if (cause instanceof GraphError && cause.code === "MIGRATION_NEEDED") throw cause;
    const message = `Thread '${codec.threadId}' could not be migrated to version ${latest}: ${getMessage(cause)}`;
    throw new GraphError("MIGRATION_NEEDED", message, { cause });
  }
}

/** A subgraph's memory. Its name holds its path, in which a graph above it may since have renamed a node. */
export function findMemory(
  memories: ThreadRecord["memories"] = {},
  name: string,
  scope: Scope,
): FrameRecord | undefined {
  const programs = listOuterPrograms(scope);
  // The thread's own graph has renamed its nodes already.
  const renamePart = (node: string, depth: number): string =>
    depth > 0 ? renameNode(programs[depth]?.migrations ?? [], node) : node;
  const isRenamed = (stored: string): boolean => JSON.stringify(parsePath(stored).map(renamePart)) === name;
  return memories[name] ?? Object.entries(memories).find(([stored]) => isRenamed(stored))?.[1];
}

class Migrator {
  constructor(
    private readonly codec: ValueCodec,
    private readonly purpose: Purpose,
  ) {}

  migrate(stored: ThreadRecord, program: Program, outer: Conversions): ThreadRecord {
    const { frame, conversions } = this.convert(stored, program, outer);
    const memories = Object.entries(stored.memories ?? {}).map(([name, memory]) => {
      const [first = "", ...rest] = parsePath(name);
      const path = [renameNode(this.listDue(stored, program), first), ...rest];
      return [JSON.stringify(path), this.migrateMemory(memory, path.slice(0, -1), stored, program, conversions)];
    });
    return {
      ...frame,
      tasks: frame.tasks?.map((task) => this.migrateSubgraph(task, program, conversions)),
      memories: stored.memories && Object.fromEntries(memories),
    };
  }

  private migrateSubgraph(task: TaskRecord, parent: Program, outer: Conversions): TaskRecord {
    const [program, call] = [parent.nodes.get(task.node)?.subgraph, task.calls?.[OWN_GRAPH]];
    if (!program || !call?.graph || task.effects) return task;
    const graph = this.migrate(call.graph, program, outer);
    return { ...task, calls: { ...task.calls, [OWN_GRAPH]: { ...call, graph } } };
  }

  private migrateMemory(
    memory: FrameRecord,
    [node = "", ...rest]: readonly string[],
    { values }: FrameRecord,
    parent: Program,
    outer: Conversions,
  ): FrameRecord {
    const program = parent.nodes.get(node)?.subgraph;
    if (!program) return memory;
    if (rest.length === 0) return this.convert(memory, program, outer).frame;
    // The graph in between is not under way, and would start from its parent's values.
    const between = { values, version: getLatestVersion(program) };
    return this.migrateMemory(memory, rest, between, program, this.convert(between, program, outer).conversions);
  }

  /** Takes one frame through all the steps that are due, and leaves its subgraphs as they are. */
  private convert(
    stored: FrameRecord,
    program: Program,
    outer: Conversions,
  ): { frame: FrameRecord; conversions: Conversions } {
    const own = this.listDue(stored, program).map((migration) => createStep(program, migration));
    let frame: FrameRecord = { ...stored, version: getLatestVersion(program) || undefined };
    if (!stored.values) return { frame, conversions: [] };
    const apply = (step: MigrationStep): Conversion => {
      const converter = new FrameConverter(frame, step, this.codec, this.purpose === "run");
      frame = converter.convert();
      return converter.conversion;
    };
    const conversions = [own.map(apply)];
    for (const steps of outer) {
      const converted = summarizeConversions(conversions.flat());
      conversions.push(steps.map((parent) => apply(inheritStep(program, parent, converted))));
    }
    if (own.length === 0) return { frame, conversions };
    if (this.purpose === "run") refuseMisspeltKeys(stored, frame, program);
    return { frame: { ...frame, joins: frame.joins && moveJoins(frame.joins, program) }, conversions };
  }

  private listDue({ version = 0 }: FrameRecord, program: Program): Program["migrations"] {
    const latest = getLatestVersion(program);
    if (version <= latest) return program.migrations.filter((migration) => migration.version > version);
    const problem = `was stored by version ${version} of the graph, and this is version ${latest}`;
    throw new MisfitError(
      "version",
      String(version),
      `Thread '${this.codec.threadId}' ${problem}. Run the newer code.`,
    );
  }
}

/** A step may name a key that has since been removed. But one that is nearly the name of an empty key is a typo. */
function refuseMisspeltKeys({ values: old = {} }: FrameRecord, { values = {} }: FrameRecord, { keys }: Program): void {
  const empty = [...keys.keys()].filter((name) => !Object.hasOwn(values, name));
  for (const name of Object.keys(values)) {
    // Any two short names are near each other.
    if (Object.hasOwn(old, name) || keys.has(name) || name.length < 5) continue;
    const suggestion = suggestName(name, empty);
    if (suggestion.includes("Did you mean"))
      throw new Error(`it gives a value to '${name}', which is no key.${suggestion}`);
  }
}

/** A join whose sources have changed takes over the arrivals of the old one, if it has them all and waits for more. */
function moveJoins(joins: NonNullable<FrameRecord["joins"]>, program: Program): FrameRecord["joins"] {
  const entries = Object.entries(joins).map(([id, seen]) => {
    const [, target] = parseJoinId(id);
    const [heir = id, ...others] = [...program.joins.keys()].filter((other) => {
      const [from, to] = parseJoinId(other);
      return to === target && !joins[other] && from.length > seen.length && seen.every((name) => from.includes(name));
    });
    return [program.joins.has(id) || others.length > 0 ? id : heir, seen];
  });
  return Object.fromEntries(entries);
}

function summarizeConversions(conversions: readonly Conversion[]): Converted {
  return {
    keys: new Set(conversions.flatMap(({ changed, step }) => Array.from(changed, step.toLatestKey))),
    payloads: conversions.some(({ step }) => step.payload),
  };
}

export function getLatestVersion({ migrations }: Program): number {
  return migrations.at(-1)?.version ?? 0;
}

function listOuterPrograms({ parent }: Scope): Program[] {
  return parent ? [...listOuterPrograms(parent), parent.program] : [];
}

function parsePath(memoryName: string): string[] {
  return JSON.parse(memoryName);
}

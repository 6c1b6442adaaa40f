// Brings a stored frame up to its graph's latest migration. Checkpoints never change, so this is done at each read.
import type { Migration } from "../../../types/api/migration.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { deepFreeze, type Fields, isPlainObject } from "../../core/freeze.js";
import { Overwrite } from "../../core/overwrite.js";
import type { Scope } from "../../engine/frame.js";
import { formatJoinId, type Program } from "../../engine/program.js";
import type { JsonObject } from "../codec/json.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { decodeWrite } from "../format/decode-frame.js";
import type {
  FrameRecord,
  ResultRecord,
  TaskRecord,
  ThreadRecord,
  ValueRecord,
  WriteRecord,
} from "../format/records.js";
import { type FrameSite, locateRoot, visitWork } from "../format/visit.js";
import { Conversion, type NamedWrite, rename } from "./conversion.js";

/** A thread as its graph now expects it, with the memories of its subgraphs. */
export function migrateThread(thread: ThreadRecord, program: Program, codec: ValueCodec): ThreadRecord {
  return migrate(thread, program, codec, (migrator) => ({
    ...migrator.convertFrame(thread),
    memories: thread.memories && migrator.convertMemories(thread.memories),
  }));
}

/** The same for a subgraph's frame or memory, by its own migrations. */
export function migrateFrame(frame: FrameRecord, program: Program, codec: ValueCodec): FrameRecord {
  return migrate(frame, program, codec, (migrator) => migrator.convertFrame(frame));
}

/** A subgraph's memory. Its name holds its path, in which a graph above it may since have renamed a node. */
export function findMemory(
  memories: ThreadRecord["memories"] = {},
  name: string,
  scope: Scope,
): FrameRecord | undefined {
  const listPrograms = ({ parent }: Scope): Program[] => (parent ? [...listPrograms(parent), parent.program] : []);
  const programs = listPrograms(scope);
  const renamePath = (stored: string): string =>
    JSON.stringify(
      parsePath(stored).map((node, depth) => (depth > 0 ? renameNode(programs[depth]?.migrations ?? [], node) : node)),
    );
  return memories[name] ?? Object.entries(memories).find(([stored]) => renamePath(stored) === name)?.[1];
}

function migrate<Frame extends FrameRecord>(
  frame: Frame,
  program: Program,
  codec: ValueCodec,
  convert: (migrator: Migrator) => FrameRecord,
): Frame {
  const [version, latest] = [frame.version ?? 0, program.migrations.at(-1)?.version ?? 0];
  if (version === latest) return frame;
  const refuse = (why: string, cause?: unknown): never => {
    throw new GraphError("MIGRATION_NEEDED", `Thread '${codec.threadId}' ${why}`, { cause });
  };
  if (version > latest)
    refuse(`was stored by version ${version} of the graph, and this is version ${latest}. Run the newer code.`);
  if (!frame.values) return { ...frame, version: latest };
  try {
    const steps = program.migrations.filter((step) => step.version > version);
    const conversion = new Conversion(steps, program, decodeValues(frame.values, codec), codec);
    return { ...frame, ...convert(new Migrator(program, steps, conversion, codec, undefined)), version: latest };
  } catch (cause) {
    return refuse(`could not be migrated to version ${latest}: ${getMessage(cause)}`, cause);
  }
}

/** Applies one conversion to all that one graph has stored, and hands it on to the subgraphs. */
class Migrator {
  constructor(
    private readonly program: Program,
    /** The steps that may rename this graph's nodes. A subgraph gets none of its parent's. */
    private readonly steps: readonly Migration[],
    private readonly conversion: Conversion,
    private readonly codec: ValueCodec,
    private readonly parent: Migrator | undefined,
  ) {}

  convertFrame(frame: FrameRecord): FrameRecord {
    const joins = Object.entries(frame.joins ?? {}).map(([id, seen]) => {
      const [from, to]: [string[], string] = JSON.parse(id);
      return [formatJoinId(from.map(this.renameNode), this.renameNode(to)), seen.map(this.renameNode)];
    });
    const values = Object.entries(this.conversion.after).map(([name, value]) => [
      name,
      this.codec.encode(deepFreeze(value), name),
    ]);
    return {
      ...frame,
      values: Object.fromEntries(values),
      tasks: frame.tasks?.map((task) => this.convertTask(task)),
      waiting: frame.waiting?.map((task) => this.convertTask(task)),
      ran: frame.ran?.map(this.renameNode),
      joins: frame.joins && Object.fromEntries(joins),
      written: frame.written && this.convertOutput(frame.written),
      upward: frame.upward && (this.parent?.convertResult(frame.upward, "") ?? frame.upward),
      schemas: undefined,
    };
  }

  convertMemories(memories: NonNullable<ThreadRecord["memories"]>): ThreadRecord["memories"] {
    const entries = Object.entries(memories).map(([name, memory]) => {
      const [first = "", ...rest] = parsePath(name);
      const path = [this.renameNode(first), ...rest];
      return [JSON.stringify(path), this.convertMemory(path.slice(0, -1), memory)];
    });
    return Object.fromEntries(entries);
  }

  private convertMemory([node = "", ...rest]: readonly string[], memory: FrameRecord): FrameRecord {
    const subgraph = this.program.nodes.get(node)?.subgraph;
    if (!subgraph || !memory.values) return memory;
    if (rest.length === 0) return this.convertSubgraph(memory, subgraph);
    // The graph in between is not under way, and would start from its parent's values.
    const values = Object.entries(this.conversion.before).filter(([name]) =>
      subgraph.keys.has(this.conversion.renameKey(name)),
    );
    return this.forSubgraph(subgraph, Object.fromEntries(values), new Set()).convertMemory(rest, memory);
  }

  /** A subgraph's own migrations come first. Its parent's reach the shared keys that those left as they were. */
  private convertSubgraph(stored: FrameRecord, subgraph: Program): FrameRecord {
    const frame = migrateFrame(stored, subgraph, this.codec);
    const [before, values] = [decodeValues(stored.values, this.codec), decodeValues(frame.values, this.codec)];
    const converted = Object.keys(values).filter((name) => !this.codec.isSame(values[name], before[name]));
    return this.forSubgraph(subgraph, values, new Set(converted)).convertFrame(frame);
  }

  private forSubgraph(subgraph: Program, values: Fields, except: ReadonlySet<string>): Migrator {
    return new Migrator(subgraph, [], this.conversion.forSubgraph(subgraph, values, except), this.codec, this);
  }

  private convertTask(stored: TaskRecord): TaskRecord {
    const node = this.renameNode(stored.node);
    const site = { frame: locateRoot(this.program), node, getId: () => "" };
    const task = visitWork(stored, site, {
      frame: (frame, at) => (stored.effects ? frame : this.convertInnerFrame(frame, at)),
    });
    const payload =
      task.payload === undefined
        ? undefined
        : this.convertPayload(this.codec.decode(task.payload), node, !!task.effects);
    return {
      ...task,
      node,
      routers: task.routers?.map(this.renameNode),
      payload:
        task.payload === undefined ? undefined : this.codec.encode(deepFreeze(payload), `the payload for '${node}'`),
      effects: task.effects && this.convertResult(task.effects, node),
    };
  }

  /** A graph that a node's code invokes has migrations of its own. Only its Commands are in this graph's terms. */
  private convertInnerFrame(frame: FrameRecord, { program }: FrameSite): FrameRecord {
    if (program) return frame.values ? this.convertSubgraph(frame, program) : frame;
    const convert = (upward: ResultRecord | undefined): ResultRecord | undefined =>
      upward && this.convertResult(upward, "");
    const tasks = frame.tasks?.map((task) =>
      task.effects?.upward ? { ...task, effects: { ...task.effects, upward: convert(task.effects.upward) } } : task,
    );
    return { ...frame, tasks, upward: convert(frame.upward) };
  }

  private convertPayload(payload: unknown, node: string, isFinished: boolean): unknown {
    if (!this.program.nodes.get(node)?.input && isPlainObject(payload))
      return this.conversion.convertStatePayload(payload);
    return isFinished ? payload : this.conversion.convertOwnPayload(payload, node);
  }

  private convertResult(result: ResultRecord, node: string): ResultRecord {
    const writes = result.writes.map(([name, ...value]): NamedWrite => [name, decodeWrite(value, this.codec)]);
    return {
      ...result,
      writes: this.conversion
        .convertWrites(writes, node)
        .map(([name, value]): WriteRecord => [name, ...this.encodeWrite(name, value)]),
      next: result.next.map((task) => this.convertTask(task)),
      upward: result.upward && (this.parent?.convertResult(result.upward, node) ?? result.upward),
    };
  }

  private convertOutput(written: NonNullable<FrameRecord["written"]>): FrameRecord["written"] {
    const writes = Object.entries(written).flatMap(([name, records]) =>
      (records.length > 0
        ? records.map((record) => decodeWrite(record, this.codec))
        : [this.conversion.before[name]]
      ).map((value): NamedWrite => [name, value]),
    );
    const output: Record<string, ValueRecord[]> = {};
    for (const [name, value] of this.conversion.convertWrites(writes, "a subgraph")) {
      const key = this.program.keys.get(name);
      output[name] = key?.single && key.steady ? [] : [...(output[name] ?? []), this.encodeWrite(name, value)];
    }
    return output;
  }

  private encodeWrite(name: string, value: unknown): ValueRecord {
    return value instanceof Overwrite
      ? [this.codec.encode(deepFreeze(value.value), name), 1]
      : [this.codec.encode(deepFreeze(value), name)];
  }

  private readonly renameNode = (name: string): string => renameNode(this.steps, name);
}

function renameNode(steps: readonly Migration[], name: string): string {
  return steps.reduce((old, { renameNodes }) => rename(renameNodes, old), name);
}

function parsePath(memoryName: string): string[] {
  return JSON.parse(memoryName);
}

function decodeValues(values: JsonObject | undefined, codec: ValueCodec): Fields {
  return Object.fromEntries(
    Object.entries(values ?? {}).flatMap(([name, json]) => (json === undefined ? [] : [[name, codec.decode(json)]])),
  );
}

import { deepFreeze, type Fields, isPlainObject } from "../../core/freeze.js";
import { Overwrite } from "../../core/overwrite.js";
import { formatJoinId } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { decodeValues, decodeWrite } from "../format/decode-frame.js";
import type { FrameRecord, ResultRecord, TaskRecord, ValueRecord } from "../format/records.js";
import { locateRoot, visitWork } from "../format/visit.js";
import { Conversion, type NamedWrite } from "./conversion.js";
import type { MigrationStep } from "./migration-step.js";

/** Applies one step of a migration to all that a frame holds in its own graph's terms. */
export class FrameConverter {
  readonly conversion: Conversion;

  constructor(
    private readonly frame: FrameRecord,
    private readonly step: MigrationStep,
    private readonly codec: ValueCodec,
    /** Whether its tasks may run, or it is only shown. */
    private readonly mayRun: boolean,
  ) {
    this.conversion = new Conversion(step, decodeValues(frame, codec), codec);
  }

  convert(): FrameRecord {
    const { tasks, waiting, ran, joins, written } = this.frame;
    const converted = {
      ...this.frame,
      values: this.encodeValues(this.conversion.after),
      written: written && this.convertOutput(written),
      tasks: tasks?.map((task) => this.convertTask(task)),
      waiting: waiting?.map((task) => this.convertTask(task)),
      ran: ran?.map(this.step.renameNode),
      joins: joins && this.renameJoins(joins),
      schemas: undefined,
    };
    this.conversion.checkTogether(tasks?.flatMap(({ effects }) => (effects ? [this.decodeWrites(effects)] : [])) ?? []);
    return converted;
  }

  private convertTask(stored: TaskRecord): TaskRecord {
    const node = this.step.renameNode(stored.node);
    const site = { frame: locateRoot(undefined), node, getId: () => "" };
    const task = stored.effects
      ? stored
      : visitWork(stored, site, { frame: (inner) => this.convertCommands(inner, node) });
    return {
      ...task,
      node,
      routers: task.routers?.map(this.step.renameNode),
      payload: this.convertPayload(task, node),
      effects: task.effects && this.convertResult(task.effects, node),
    };
  }

  /** Of a graph within a task, only the Commands for its parent are in this graph's terms. */
  private convertCommands(inner: FrameRecord, node: string): FrameRecord {
    const convert = <Holder extends Pick<FrameRecord, "upward">>(holder: Holder): Holder =>
      holder.upward ? { ...holder, upward: this.convertResult(holder.upward, node) } : holder;
    const tasks = inner.tasks?.map((task) => (task.effects ? { ...task, effects: convert(task.effects) } : task));
    return { ...convert(inner), tasks };
  }

  private convertPayload({ payload, effects }: TaskRecord, node: string): TaskRecord["payload"] {
    if (payload === undefined) return undefined;
    const [old, willRun] = [this.codec.decode(payload), this.mayRun && !effects];
    const converted =
      isPlainObject(old) && !this.step.findNode(node)?.input
        ? this.conversion.convertStatePayload(old, node, willRun)
        : this.conversion.convertOwnPayload(old, node, willRun);
    return this.codec.encode(deepFreeze(converted), `the payload for '${node}'`);
  }

  private convertResult(result: ResultRecord, node: string): ResultRecord {
    const writes = this.conversion.convertWrites(this.decodeWrites(result), node);
    return {
      ...result,
      writes: writes.map(([name, value]) => [name, ...this.encodeWrite(name, value)]),
      next: result.next.map((task) => this.convertTask(task)),
    };
  }

  /** What a subgraph owes its parent. A last value's list is empty, since the state holds it. */
  private convertOutput(written: NonNullable<FrameRecord["written"]>): FrameRecord["written"] {
    const writes = Object.entries(written).flatMap(([name, records]): NamedWrite[] =>
      records.length > 0
        ? records.map((record) => [name, decodeWrite(record, this.codec)])
        : [[name, this.conversion.before[name]]],
    );
    const output: Record<string, ValueRecord[]> = {};
    for (const [name, value] of this.conversion.convertWrites(writes, this.step.program.name ?? "a subgraph")) {
      const key = this.step.findKey(name);
      output[name] ??= [];
      if (!key?.single || !key.steady) output[name].push(this.encodeWrite(name, value));
    }
    return output;
  }

  private renameJoins(joins: NonNullable<FrameRecord["joins"]>): FrameRecord["joins"] {
    const { renameNode } = this.step;
    const entries = Object.entries(joins).map(([id, seen]) => {
      const [from, to] = parseJoinId(id);
      return [formatJoinId(from.map(renameNode), renameNode(to)), seen.map(renameNode)];
    });
    return Object.fromEntries(entries);
  }

  private decodeWrites({ writes }: ResultRecord): NamedWrite[] {
    return writes.map(([name, ...value]) => [name, decodeWrite(value, this.codec)]);
  }

  private encodeValues(values: Fields): FrameRecord["values"] {
    const entries = Object.entries(values).map(([name, value]) => [name, this.codec.encode(deepFreeze(value), name)]);
    return Object.fromEntries(entries);
  }

  private encodeWrite(name: string, value: unknown): ValueRecord {
    return value instanceof Overwrite
      ? [this.codec.encode(deepFreeze(value.value), name), 1]
      : [this.codec.encode(deepFreeze(value), name)];
  }
}

/** The sources and the target of a stored join. */
export function parseJoinId(id: string): [from: string[], to: string] {
  return JSON.parse(id);
}

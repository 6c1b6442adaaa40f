import type { Key } from "../../channels/keys.js";
import { State } from "../../channels/state.js";
import { GrowingSet } from "../../core/collections.js";
import { deepFreeze, type Fields } from "../../core/freeze.js";
import { isJsonObject, type Json } from "../../core/json.js";
import { Overwrite } from "../../core/overwrite.js";
import { suggestName } from "../../core/suggest.js";
import { type Frame, NO_JOINS, type Scope, type Task, type TaskResult, type WriteChain } from "../../engine/frame.js";
import type { Node, Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { MisfitError } from "./misfit.js";
import type { FrameRecord, ResultRecord, TaskRecord, ValueRecord, WorkRecord } from "./records.js";

/** Resolves the names in one graph's records against the graph as it is now. It throws if that has changed too much. */
export class FrameDecoder {
  /** What payloads shared when they were sent, they share again. */
  private shared: Map<object, unknown> | undefined;

  constructor(
    private readonly scope: Scope,
    private readonly codec: ValueCodec,
  ) {}

  decodeFrame(record: FrameRecord): Frame {
    const { program } = this.scope;
    const state = this.decodeState(record);
    const joins =
      record.joins &&
      Object.entries(record.joins).map(
        ([id, seen]) => [program.joins.get(id) ?? this.refuse("join", id), GrowingSet.from(seen)] as const,
      );
    return {
      status: record.status ?? "pending",
      step: record.step ?? -1,
      stepsTaken: 0,
      state,
      tasks: record.tasks?.map((task) => this.decodeTask(task)) ?? [],
      deferred: record.waiting?.map((task) => this.decodeTask(task)) ?? [],
      joins: joins ? new Map(joins) : NO_JOINS,
      unmetJoins: record.unmet ?? [],
      ran: record.ran?.flatMap((name) => findNode(program, name) ?? []) ?? [],
      lastTaskId: record.ids ?? 0,
      atBreakpoint: record.breakpoint ?? false,
      output: record.written && this.decodeOutput(record.written, state),
      parentCommands: record.upward && this.forParent().decodeResult(record.upward),
      failure: undefined,
    };
  }

  /** A stored key that the graph no longer has stays in the record, unread. */
  decodeState({ values = {} }: FrameRecord): State {
    const entries: [Key, unknown][] = [];
    for (const key of this.scope.program.keyList) {
      const json = Object.hasOwn(values, key.name) ? values[key.name] : undefined;
      if (json !== undefined && key.kind !== "untracked") entries.push([key, this.codec.decode(json)]);
    }
    return State.create(this.scope.program).restore(entries);
  }

  decodeResult({ writes, next, rescued, unrouted, draft, upward, unmet }: ResultRecord): TaskResult {
    return {
      writes: writes.map(([name, ...value]) => ({ key: this.findKey(name), value: decodeWrite(value, this.codec) })),
      next: next.map((task) => this.decodeTask(task)),
      rescued: rescued ?? false,
      unrouted: unrouted ?? false,
      draft,
      parentCommands: upward && this.forParent().decodeResult(upward),
      unmetJoins: unmet,
      preview: undefined,
    };
  }

  private decodeTask({ id = 0, node: name, by, routers, payload, own, key, effects, ...work }: TaskRecord): Task {
    const { nodes } = this.scope.program;
    return {
      id,
      node: nodes.get(name) ?? this.refuse("node", name, nodes.keys()),
      trigger: by,
      send: payload === undefined ? undefined : { payload: this.decodePayload(payload, own), key },
      routers,
      result: effects && this.decodeResult(effects),
      paused: work.state === "paused",
      work: Object.values(work).some((field) => field !== undefined) ? work : undefined,
    };
  }

  private decodePayload(tree: Json, own: TaskRecord["own"]): unknown {
    if (own === true) return this.codec.decode(tree);
    this.shared ??= new Map();
    if (!own || !isJsonObject(tree)) return this.codec.decode(tree, this.shared);
    // An own field is blanked in the tree, so that it is decoded once and keeps its place.
    const [rest, copies]: [Record<string, Json | undefined>, Fields] = [{ ...tree }, {}];
    for (const key of own.filter((key) => Object.hasOwn(tree, key))) {
      copies[key] = this.codec.decode(tree[key] ?? null);
      rest[key] = null;
    }
    return deepFreeze({ ...Object(this.codec.decode(rest, this.shared)), ...copies });
  }

  private decodeOutput(written: NonNullable<FrameRecord["written"]>, state: State): Map<Key, WriteChain> {
    const chains = Object.entries(written).map(([name, records]) => {
      const values =
        records.length > 0 ? records.map((record) => decodeWrite(record, this.codec)) : [state.values[name]];
      return [this.findKey(name), { values, previous: undefined }] as const;
    });
    return new Map(chains);
  }

  private findKey(name: string): Key {
    const { keys } = this.scope.program;
    return keys.get(name) ?? this.refuse("write", name, keys.keys());
  }

  private forParent(): FrameDecoder {
    return new FrameDecoder(this.scope.parent ?? this.scope, this.codec);
  }

  private refuse(kind: "node" | "join" | "write", name: string, known: Iterable<string> = []): never {
    const what = kind === "write" ? "write to" : kind;
    const problem = `Thread '${this.codec.threadId}' has a pending ${what} '${name}', which the graph no longer has.`;
    throw new MisfitError(kind, name, `${problem}${suggestName(name, known)} Repair it with compile({ migrate }).`);
  }
}

/** A frame's values as they are stored, whatever keys its graph has now. */
export function decodeValues({ values = {} }: FrameRecord, codec: ValueCodec): Fields {
  const stored = Object.entries(values).flatMap(([name, json]) =>
    json === undefined ? [] : [[name, codec.decode(json)]],
  );
  return Object.fromEntries(stored);
}

/** One written value. */
export function decodeWrite([json, overwrite]: ValueRecord, codec: ValueCodec): unknown {
  return overwrite ? new Overwrite(codec.decode(json)) : codec.decode(json);
}

/** A node, or the stand-in for `START`. */
export function findNode({ nodes, start }: Program, name: string): Node | undefined {
  return name === start.name ? start : nodes.get(name);
}

/** The questions and calls that a decoded task carries. */
export function getWork(task: Task): WorkRecord {
  return task.work ?? {};
}

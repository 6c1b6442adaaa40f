import { readCheckpoint } from "../../channels/base.js";
import { type Key, omitUntracked } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { groupBy, omitEmpty } from "../../core/collections.js";
import { deepFreeze } from "../../core/freeze.js";
import type { Json } from "../../core/json.js";
import { Overwrite } from "../../core/overwrite.js";
import { type Frame, ROUTER, type Scope, type Task, type TaskResult, type WriteChain } from "../../engine/frame.js";
import type { Node } from "../../engine/program.js";
import { listChain } from "../../engine/subgraph/output.js";
import type { EncodingHints } from "../codec/encode.js";
import { summarizeError } from "../codec/errors.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { findOwnParts } from "./own-parts.js";
import type { FrameRecord, ResultRecord, TaskRecord, ValueRecord } from "./records.js";

/** A key's value as it is stored, or `undefined` if it has none. */
export type EncodedValue = readonly [name: string, json: Json | undefined];

/** Turns the parts of one graph's frames into records. */
export class FrameEncoder {
  constructor(
    private readonly scope: Scope,
    private readonly codec: ValueCodec,
    private readonly encodeValue = (name: string, value: unknown): Json => codec.encode(value, name),
  ) {}

  /** A whole frame, laid over the record that it was read from. */
  encodeFrame(frame: Frame, base: FrameRecord): FrameRecord {
    const written = [...(frame.output ?? [])].flatMap(([key, chain]) =>
      key.kind === "untracked" ? [] : [[key.name, this.encodeChain(key, chain)] as const],
    );
    return {
      ...base,
      ...this.encodeProgress(frame),
      values: { ...base.values, ...Object.fromEntries(this.encodeChanges(frame.state, undefined)) },
      tasks: this.encodeTasks(frame.tasks),
      written: written.length > 0 ? Object.fromEntries(written) : undefined,
    };
  }

  /** The keys whose channels differ from those of an earlier state. */
  encodeChanges(state: State, since: State | undefined): EncodedValue[] {
    const changes: EncodedValue[] = [];
    for (const key of state.shape.keyList) {
      const channel = state.getChannel(key);
      if (channel === since?.getChannel(key)) continue;
      const value = key.kind === "custom" ? deepFreeze(readCheckpoint(channel)) : readCheckpoint(channel);
      changes.push([
        key.name,
        value === undefined && key.kind !== "reducer" ? undefined : this.encodeValue(key.name, value),
      ]);
    }
    return changes;
  }

  /** All of a frame but its state, its tasks and its output. */
  encodeProgress(frame: Frame): FrameRecord {
    const { joins, parentCommands, status, failure } = frame;
    return {
      waiting: frame.deferred.length > 0 ? this.encodeTasks(frame.deferred) : undefined,
      joins: joins.size > 0 ? Object.fromEntries(Array.from(joins, ([{ id }, seen]) => [id, [...seen]])) : undefined,
      ran: nameNodes(frame.ran),
      unmet: omitEmpty(frame.unmetJoins),
      upward: parentCommands && this.forParent().encodeResult(parentCommands),
      breakpoint: frame.atBreakpoint || undefined,
      error: failure && status === "failed" ? summarizeError(failure.error) : undefined,
      ids: frame.lastTaskId,
      step: frame.step,
      status,
    };
  }

  encodeTasks(tasks: readonly Task[]): TaskRecord[] {
    // Payloads often share most of what they hold, as those of `{ ...state }` do.
    const hints = tasks.length > 1 ? { batch: new Map(), seen: new Set() } : undefined;
    return tasks.map(({ id, node, trigger, routers, send, result, work }) => {
      const record = {
        id: id || undefined,
        node: node.name,
        by: trigger,
        routers: trigger === ROUTER ? routers : undefined,
      } as const;
      if (!send && !work && !result) return record;
      const payload = send && this.encodePayload(node, send.payload, hints);
      return {
        ...work,
        ...record,
        payload,
        own: hints && findOwnParts(send?.payload, payload ?? null, hints.seen),
        key: send?.key,
        effects: result && this.encodeResult(result),
      };
    });
  }

  /** A payload that copies the state must not store what the state does not. */
  encodePayload(node: Node, payload: unknown, hints?: EncodingHints): Json {
    return this.codec.encode(
      node.input ? payload : omitUntracked(this.scope.program, payload),
      `the payload for '${node.name}'`,
      hints,
    );
  }

  encodeResult({ writes, next, rescued, unrouted, draft, parentCommands, unmetJoins }: TaskResult): ResultRecord {
    return {
      writes: writes
        .filter(({ key }) => key.kind !== "untracked")
        .map(({ key, value }) => [key.name, ...this.encodeWrite(key, value)]),
      next: this.encodeTasks(next),
      rescued: rescued || undefined,
      unrouted: unrouted || undefined,
      draft,
      upward: parentCommands && this.forParent().encodeResult(parentCommands),
      unmet: unmetJoins,
    };
  }

  /** What a subgraph has written to a key for its parent, after the link `since`. The state holds a last value. */
  encodeChain(key: Key, chain: WriteChain, since?: WriteChain): ValueRecord[] {
    return key.single && (key.steady || key.kind === "untracked")
      ? []
      : listChain(chain, since).map((value) => this.encodeWrite(key, value));
  }

  private encodeWrite({ name }: Key, value: unknown): ValueRecord {
    return value instanceof Overwrite ? [this.encodeValue(name, value.value), 1] : [this.encodeValue(name, value)];
  }

  private forParent(): FrameEncoder {
    return new FrameEncoder(this.scope.parent ?? this.scope, this.codec);
  }
}

function nameNodes(nodes: readonly Node[]): string[] {
  if (nodes.length < 2) return nodes.map(({ name }) => name);
  return [...groupBy(nodes, ({ name }) => name)].flatMap(([name, runs]) => (runs.length > 1 ? [name, name] : [name]));
}

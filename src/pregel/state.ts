import { BaseChannel, storedIn } from "../channels/base.js";
import { GraphError, getMessage, InvalidUpdateError, quoteNames } from "../core/errors.js";
import { deepFreeze, type Fields, shallowCopy } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import type { Key, Node, Program } from "./program.js";
import type { Task, Write } from "./task.js";

type Writers = Node | readonly Task[];

/** A graph's channels at one moment. It never changes: applying writes gives a new one, or throws. */
export class State {
  private shown: Readonly<Fields> | undefined = undefined;
  /** The values and the writes that this state came from, until its own values are made. */
  private source: { values: Readonly<Fields>; writes: readonly Write[] } | undefined = undefined;

  constructor(
    readonly program: Program,
    readonly channels: readonly BaseChannel[],
  ) {}

  /** The state before any write. Defaults of last values are filled in later, once the input is known. */
  static initial(program: Program): State {
    return new State(
      program,
      program.keyList.map(({ channel, single, steady }) => (single && steady ? channel : channel.fromCheckpoint())),
    );
  }

  /** What nodes read: a frozen object of the keys that have a value. */
  get values(): Readonly<Fields> {
    this.shown ??= Object.freeze(this.patched() ?? this.pick());
    return this.shown;
  }

  /** A new object of the keys that have a value, or of those among them that `wanted` picks. */
  pick(wanted?: (key: Key) => boolean): Fields {
    const values: Fields = {};
    for (const key of this.program.keyList) {
      if (wanted && !wanted(key)) continue;
      const channel = this.channels[key.index]!;
      if (!key.steady) {
        if (channel.isAvailable()) values[key.name] = deepFreeze(channel.get());
        continue;
      }
      const value =
        key.kind === "untracked" ? (channel.isAvailable() ? channel.get() : undefined) : channel.checkpoint();
      if (value !== undefined || !key.single) values[key.name] = value;
    }
    return values;
  }

  /** Applies writes as those of one step. `writers` serves to name them in an error. */
  with(writes: readonly Write[], writers: Writers = []): State {
    if (writes.length === 0) return this;
    const channels = this.channels.slice();
    if (writes.length > 1) {
      for (const [key, values] of byKey(writes)) channels[key.index] = this.updated(key, values, writers);
    } else {
      channels[writes[0]!.key.index] = this.updated(writes[0]!.key, [writes[0]!.value], writers);
    }
    const next = new State(this.program, channels);
    next.source = this.shown && { values: this.shown, writes };
    return next;
  }

  /** Tells the channels that were not written since `start` that a step has ended. */
  ticked(start: State): State {
    return this.visited(tick, start);
  }

  /** Tells the channels that nothing else can run. */
  finished(): State {
    return this.visited(finish);
  }

  /** Sets keys to what their channels stored, or to values that go around their reducers. */
  holding(entries: Iterable<readonly [Key, unknown]>, as: "stored" | "values"): State {
    const channels = this.channels.slice();
    for (const [key, value] of entries) {
      let channel: BaseChannel;
      if (key.kind === "reducer" && (as === "values" || value === undefined))
        channel = written(key, new Overwrite(value));
      else if (as === "values" && key.kind !== "topic") channel = written(key, value);
      else channel = key.channel.fromCheckpoint(key.kind === "custom" ? shallowCopy(value) : value);
      channels[key.index] = channel;
    }
    return new State(this.program, channels);
  }

  /** Takes over the channels of the user's own that another state shares, since no write need be able to set their values. */
  adopting(other: State, keys: readonly Key[]): State {
    const channels = this.channels.slice();
    for (const key of keys) channels[key.index] = other.channels[other.program.keys.get(key.name)!.index]!;
    return new State(this.program, channels);
  }

  /** The state with these keys as they are declared, before any run has touched them. */
  without(keys: readonly Key[]): State {
    const channels = this.channels.slice();
    for (const key of keys) channels[key.index] = key.channel;
    return new State(this.program, channels);
  }

  /** Copying the earlier values is quicker than asking every channel, as long as no key comes or goes. */
  private patched(): Fields | undefined {
    const { source } = this;
    this.source = undefined;
    if (!source || source.writes.length > this.channels.length) return undefined;
    // Not a spread, whose result V8 is slow to freeze.
    const values: Fields = Object.assign({}, source.values);
    for (const { key } of source.writes) {
      const value = key.steady ? this.channels[key.index]!.checkpoint() : undefined;
      if (value === undefined || !Object.hasOwn(values, key.name)) return undefined;
      values[key.name] = value;
    }
    return values;
  }

  private visited(visit: (channel: BaseChannel) => boolean, start?: State): State {
    let channels: BaseChannel[] | undefined;
    for (const key of this.program.restless) {
      const channel = this.channels[key.index]!;
      if (start && channel !== start.channels[key.index]) continue;
      const copy = copyOf(channel);
      if (!visit(copy)) continue;
      channels ??= this.channels.slice();
      channels[key.index] = copy;
    }
    return channels ? new State(this.program, channels) : this;
  }

  private updated(key: Key, values: unknown[], writers: Writers): BaseChannel {
    // Only a key that may be empty is written `undefined`.
    if (key.single && values.length === 1 && values[0] === undefined) return key.channel;
    try {
      const channel = copyOf(this.channels[key.index]!);
      if (!key.steady) channel.consume();
      channel.update(values);
      return channel;
    } catch (error) {
      throw refusal(key, writers, error);
    }
  }
}

/** Groups writes by their key, in order. */
export function byKey(writes: readonly Write[]): Map<Key, unknown[]> {
  const groups = new Map<Key, unknown[]>();
  for (const { key, value } of writes) if (!groups.get(key)?.push(value)) groups.set(key, [value]);
  return groups;
}

function tick(channel: BaseChannel): boolean {
  const consumed = channel.consume();
  return channel.update([]) || consumed;
}

function finish(channel: BaseChannel): boolean {
  return channel.finish();
}

function written(key: Key, value: unknown): BaseChannel {
  const channel = copyOf(key.channel);
  channel.update([value]);
  return channel;
}

/** A user's channel may change its own list or object in place, so unless it knows how to copy itself, it gets its own. */
function copyOf(channel: BaseChannel): BaseChannel {
  return channel.copy === BaseChannel.prototype.copy
    ? channel.fromCheckpoint(shallowCopy(storedIn(channel)))
    : channel.copy();
}

function refusal(key: Key, writers: Writers, cause: unknown): InvalidUpdateError {
  const code = cause instanceof InvalidUpdateError ? cause.code : "INVALID_UPDATE";
  const isRival = ({ key: written, value }: Write): boolean =>
    written === key && (code === "INVALID_UPDATE" || key.single || value instanceof Overwrite);
  const nodes =
    "name" in writers
      ? [writers]
      : writers.filter((task) => task.effects?.writes.some(isRival)).map((task) => task.node);
  const from = nodes.length > 0 ? ` from ${quoteNames(nodes.map((node) => node.name))}` : "";
  const why = cause instanceof GraphError ? cause.message : `Its reducer threw: ${getMessage(cause)}`;
  return new InvalidUpdateError(`Key '${key.name}' cannot take the writes${from}. ${why}`, { code, cause });
}

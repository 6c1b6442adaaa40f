import { GraphError, getMessage, InvalidUpdateError, quoteNames } from "../core/errors.js";
import { deepFreeze, type Fields, shallowCopy } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import { BaseChannel, readCheckpoint } from "./base.js";
import { groupWrites, type Key, type StateShape, type Write } from "./keys.js";

/** Names the nodes that made a write which passes the test. It is called only to word an error. */
export type FindWriters = (test: (write: Write) => boolean) => readonly string[];

/** A graph's channels at one moment. It never changes: applying writes gives a new one, or throws. */
export class State {
  private cachedValues: Readonly<Fields> | undefined = undefined;
  /** The values and the writes that this state came from, until its own values are made. */
  private origin: { values: Readonly<Fields>; writes: readonly Write[] } | undefined = undefined;

  private constructor(
    readonly shape: StateShape,
    private readonly channels: readonly BaseChannel[],
  ) {}

  /** The state before any write. Defaults of last values are filled in later, once the input is known. */
  static create(shape: StateShape): State {
    const channels = shape.keyList.map(({ channel, single, steady }) =>
      single && steady ? channel : channel.fromCheckpoint(),
    );
    return new State(shape, channels);
  }

  /** What nodes read: a frozen object of the keys that have a value. */
  get values(): Readonly<Fields> {
    this.cachedValues ??= Object.freeze(this.patchValues() ?? this.pick());
    return this.cachedValues;
  }

  /** The channel that holds a key's value now. */
  getChannel(key: Key): BaseChannel {
    return this.channels[key.index] ?? key.channel;
  }

  /** A new object of the keys that have a value, or of those among them that `wanted` picks. */
  pick(wanted?: (key: Key) => boolean): Fields {
    const values: Fields = {};
    for (const key of this.shape.keyList) {
      if (wanted && !wanted(key)) continue;
      const channel = this.getChannel(key);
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

  /** Applies writes as those of one step. */
  apply(writes: readonly Write[], findWriters?: FindWriters): State {
    const first = writes[0];
    if (!first) return this;
    const channels = this.channels.slice();
    if (writes.length === 1) channels[first.key.index] = this.update(first.key, [first.value], findWriters);
    else for (const [key, values] of groupWrites(writes)) channels[key.index] = this.update(key, values, findWriters);
    const next = new State(this.shape, channels);
    next.origin = this.cachedValues && { values: this.cachedValues, writes };
    return next;
  }

  /** Applies the writes of an unfinished step as far as they go. A key that refuses its writes stays as it was. */
  applyValid(writes: readonly Write[]): { state: State; refused: Set<Key> } {
    const [channels, refused] = [this.channels.slice(), new Set<Key>()];
    for (const [key, values] of groupWrites(writes)) {
      try {
        channels[key.index] = this.update(key, values);
      } catch {
        refused.add(key);
      }
    }
    return { state: writes.length > 0 ? new State(this.shape, channels) : this, refused };
  }

  /** Tells the channels that were not written since `start` that a step has ended. */
  endStep(start: State): State {
    return this.notify(endChannelStep, start);
  }

  /** Tells the channels that nothing else can run. */
  finish(): State {
    return this.notify(finishChannel);
  }

  /** Sets keys to what their channels stored. */
  restore(entries: Iterable<readonly [Key, unknown]>): State {
    return this.replace(entries, (key, stored) =>
      key.kind === "reducer" && stored === undefined
        ? createChannel(key, stored)
        : key.channel.fromCheckpoint(key.kind === "custom" ? shallowCopy(stored) : stored),
    );
  }

  /** Sets keys to values, around their reducers. */
  assign(entries: Iterable<readonly [Key, unknown]>): State {
    return this.replace(entries, createChannel);
  }

  /** Gives keys other channels. */
  replace<T>(entries: Iterable<readonly [Key, T]>, toChannel: (key: Key, value: T) => BaseChannel): State {
    const channels = this.channels.slice();
    for (const [key, value] of entries) channels[key.index] = toChannel(key, value);
    return new State(this.shape, channels);
  }

  /** Copying the earlier values is quicker than asking every channel, as long as no key comes or goes. */
  private patchValues(): Fields | undefined {
    const { origin } = this;
    this.origin = undefined;
    if (!origin || origin.writes.length > this.channels.length) return undefined;
    // Not a spread, whose result V8 is slow to freeze.
    const values: Fields = Object.assign({}, origin.values);
    for (const { key } of origin.writes) {
      const value = key.steady ? this.getChannel(key).checkpoint() : undefined;
      if (value === undefined || !Object.hasOwn(values, key.name)) return undefined;
      values[key.name] = value;
    }
    return values;
  }

  private notify(visit: (channel: BaseChannel) => boolean, start?: State): State {
    let channels: BaseChannel[] | undefined;
    for (const key of this.shape.unsteadyKeys) {
      const channel = this.getChannel(key);
      if (start && channel !== start.getChannel(key)) continue;
      const copy = copyChannel(channel);
      if (!visit(copy)) continue;
      channels ??= this.channels.slice();
      channels[key.index] = copy;
    }
    return channels ? new State(this.shape, channels) : this;
  }

  private update(key: Key, values: unknown[], findWriters?: FindWriters): BaseChannel {
    // Only a key that may be empty is written `undefined`.
    if (key.single && values.length === 1 && values[0] === undefined) return key.channel;
    try {
      const channel = copyChannel(this.getChannel(key));
      if (!key.steady) channel.consume();
      channel.update(values);
      return channel;
    } catch (error) {
      throw explainRefusal(key, error, findWriters);
    }
  }
}

function endChannelStep(channel: BaseChannel): boolean {
  const consumed = channel.consume();
  return channel.update([]) || consumed;
}

function finishChannel(channel: BaseChannel): boolean {
  return channel.finish();
}

function createChannel(key: Key, value: unknown): BaseChannel {
  if (key.kind === "topic") return key.channel.fromCheckpoint(value);
  const channel = copyChannel(key.channel);
  channel.update([key.kind === "reducer" ? new Overwrite(value) : value]);
  return channel;
}

/** A user's channel may change its own list or object in place, so unless it knows how to copy itself, it gets its own. */
function copyChannel(channel: BaseChannel): BaseChannel {
  return channel.copy === BaseChannel.prototype.copy
    ? channel.fromCheckpoint(shallowCopy(readCheckpoint(channel)))
    : channel.copy();
}

function explainRefusal(key: Key, cause: unknown, findWriters: FindWriters = () => []): InvalidUpdateError {
  const code = cause instanceof InvalidUpdateError ? cause.code : "INVALID_UPDATE";
  const nodes = findWriters(
    (write) => write.key === key && (code === "INVALID_UPDATE" || key.single || write.value instanceof Overwrite),
  );
  const from = nodes.length > 0 ? ` from ${quoteNames(nodes)}` : "";
  const why = cause instanceof GraphError ? cause.message : `Its reducer threw: ${getMessage(cause)}`;
  return new InvalidUpdateError(`Key '${key.name}' cannot take the writes${from}. ${why}`, { code, cause });
}

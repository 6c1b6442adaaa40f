import type { Migration } from "../../types/api/migration.js";
import { GraphError, getMessage } from "../core/errors.js";
import { deepFreeze, isPlainObject } from "../core/freeze.js";
import type { ClassCodec } from "../durable/codec/class-codec.js";
import { decode } from "../durable/codec/decode.js";
import { encode } from "../durable/codec/encode.js";
import type { JsonObject } from "../durable/codec/json.js";
import type { EffectsRecord, Frame, RootFrame, TaskRecord } from "./frame.js";
import { joinId, type Program } from "./program.js";

/** A frame as the graph now expects it. Stored checkpoints never change, so this is done whenever one is read. */
export function migrated<F extends Frame & Pick<RootFrame, "version">>(
  { migrations }: Program,
  stored: F,
  codecs: readonly ClassCodec[],
  threadId: string | undefined,
): F {
  const [version, latest] = [stored.version ?? 0, migrations.at(-1)?.version ?? 0];
  if (version === latest) return stored;
  const refuse = (why: string, cause?: unknown): never => {
    throw new GraphError("MIGRATION_NEEDED", `Thread '${threadId}' ${why}`, { cause });
  };
  if (version > latest)
    refuse(`was stored by version ${version} of the graph, and this is version ${latest}. Run the newer code.`);
  let frame = stored;
  for (const migration of stored.status ? migrations.filter((one) => one.version > version) : []) {
    try {
      frame = { ...frame, ...renamed(frame, migration), values: reshaped(frame.values ?? {}, migration, codecs) };
    } catch (cause) {
      refuse(`could not be migrated to version ${migration.version}: ${getMessage(cause)}`, cause);
    }
  }
  return { ...frame, version: latest };
}

function reshaped(values: JsonObject, { renameKeys, state }: Migration, codecs: readonly ClassCodec[]): JsonObject {
  const entries = Object.entries(values).map(([key, tree]) => [newName(renameKeys, key), tree!] as const);
  if (!state) return Object.fromEntries(entries);
  const result = state(Object.fromEntries(entries.map(([key, tree]) => [key, decode(tree, codecs)])));
  if (!isPlainObject(result)) throw new Error("its state function must return the new values");
  const kept = Object.entries(result).filter(([, value]) => value !== undefined);
  return Object.fromEntries(kept.map(([key, value]) => [key, encode(deepFreeze(value), key, codecs)]));
}

function renamed(frame: Frame, { renameNodes, renameKeys }: Migration): Partial<Record<keyof Frame, unknown>> {
  const node = (name: string): string => newName(renameNodes, name);
  const keyed = <T>(record: Readonly<Record<string, T>>): Record<string, T> =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [newName(renameKeys, key), value]));
  const effects = (record: EffectsRecord): EffectsRecord => ({
    ...record,
    writes: record.writes.map(([key, ...value]) => [newName(renameKeys, key), ...value]),
    next: record.next.map(task),
  });
  const task = (record: TaskRecord): TaskRecord => ({
    ...record,
    node: node(record.node),
    routers: record.routers?.map(node),
    effects: record.effects && effects(record.effects),
  });
  const joins = Object.entries(frame.joins ?? {}).map(([id, seen]) => {
    const [from, to] = JSON.parse(id) as [string[], string];
    return [joinId(from.map(node), node(to)), seen.map(node)];
  });
  return {
    tasks: frame.tasks?.map(task),
    waiting: frame.waiting?.map(task),
    ran: frame.ran?.map(node),
    joins: frame.joins && Object.fromEntries(joins),
    written: frame.written && keyed(frame.written),
  };
}

function newName(names: Readonly<Record<string, string>> | undefined, name: string): string {
  return names && Object.hasOwn(names, name) ? names[name]! : name;
}

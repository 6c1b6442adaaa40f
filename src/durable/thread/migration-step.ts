// One step of a migration as it applies to one graph: a step of its own, or one of a graph around it.
import type { Migration } from "../../../types/api/migration.js";
import type { Key } from "../../channels/keys.js";
import { type Fields, isPlainObject } from "../../core/freeze.js";
import type { Node, Program } from "../../engine/program.js";

/** Its functions take the names from before it. `findKey` and `findNode` take those after it. */
export interface MigrationStep {
  readonly program: Program;
  readonly renameKey: (name: string) => string;
  readonly renameNode: (name: string) => string;
  /** What a name stands for in the graph as it is now, after all later steps. */
  readonly findKey: (name: string) => Key | undefined;
  readonly findNode: (name: string) => Node | undefined;
  /** The name that a key has after all later steps. */
  readonly toLatestKey: (name: string) => string;
  readonly state: ((values: Fields) => Fields) | undefined;
  readonly update: ((update: Fields, node: string) => Fields) | undefined;
  readonly payload: Migration["payload"];
}

/** A parent's step, with the state that it has met there. */
export interface StepSource {
  readonly step: MigrationStep;
  isKey(name: string): boolean;
  convertPart(part: Fields, addsNew: boolean): Fields;
}

/** What the migrations of the graphs nearer to a frame have converted there. Nothing is converted twice. */
export interface Converted {
  readonly keys: ReadonlySet<string>;
  readonly payloads: boolean;
}

/** One of a graph's own steps. */
export function createStep(program: Program, migration: Migration): MigrationStep {
  const { version, renameKeys, renameNodes, state, update, payload } = migration;
  const later = program.migrations.filter((other) => other.version > version);
  const toLatestKey = (name: string): string => later.reduce((old, step) => rename(step.renameKeys, old), name);
  const step: MigrationStep = {
    program,
    renameKey: (name) => rename(renameKeys, name),
    renameNode: (name) => rename(renameNodes, name),
    findKey: (name) => program.keys.get(toLatestKey(name)),
    findNode: (name) => program.nodes.get(renameNode(later, name)),
    toLatestKey,
    state: state && ((values) => omitUndefined(checkFields(state(renameFields(values, step)), "state"))),
    update: update && ((fields, node) => checkFields(update(renameFields(fields, step), node), "update")),
    payload,
  };
  return step;
}

/** A parent's step for its subgraph. It reaches the keys that the two share, and renames no node. */
export function inheritStep(program: Program, parent: StepSource, converted: Converted): MigrationStep {
  const { renameKey, toLatestKey, findKey, state, update, payload } = parent.step;
  const isPassed = (name: string): boolean => program.inputs.has(name) || program.keys.get(name)?.output === true;
  const isOwn = (name: string): boolean =>
    program.keys.has(name) && !(parent.step.program.keys.has(name) && isPassed(name));
  const isLeft = (name: string): boolean => isOwn(name) || converted.keys.has(toLatestKey(name));
  const isShared = (name: string): boolean => parent.isKey(name) && !isLeft(name);
  const isTaken = (name: string): boolean => !isLeft(name) && (!findKey(name) || program.keys.has(toLatestKey(name)));
  const convertShared = (fields: Fields, convert: (shared: Fields) => Fields): Fields => ({
    ...pickFields(fields, (name) => !isShared(name)),
    ...pickFields(convert(pickFields(fields, isShared)), isTaken),
  });
  return {
    program,
    renameKey: (name) => (isShared(name) ? renameKey(name) : name),
    renameNode: (name) => name,
    findKey: (name) => program.keys.get(isOwn(name) ? name : toLatestKey(name)),
    findNode: (name) => program.nodes.get(name),
    toLatestKey,
    state: state && ((values) => convertShared(values, (shared) => parent.convertPart(shared, true))),
    update: update && ((fields, node) => convertShared(fields, (shared) => update(shared, node))),
    payload: converted.payloads ? (unchanged) => unchanged : payload,
  };
}

/** A node's name after some steps. */
export function renameNode(migrations: readonly Migration[], name: string): string {
  return migrations.reduce((old, { renameNodes }) => rename(renameNodes, old), name);
}

export function renameFields(fields: Fields, { renameKey }: MigrationStep): Fields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [renameKey(name), value]));
}

export function pickFields(fields: Fields, isWanted: (name: string) => boolean): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => isWanted(name)));
}

function rename(names: Readonly<Record<string, string>> | undefined, name: string): string {
  return (names && Object.hasOwn(names, name) ? names[name] : undefined) ?? name;
}

function omitUndefined(fields: Fields): Fields {
  return pickFields(fields, (name) => fields[name] !== undefined);
}

function checkFields(result: unknown, option: string): Fields {
  if (isPlainObject(result)) return result;
  throw new Error(`its ${option} function must return the new values`);
}

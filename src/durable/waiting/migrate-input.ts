// Brings the input of a queued run up to its graph's latest migration. An input is an update from START, so a step's
// `update` converts it. Its `state` does too, where the input has all that it reads and sets its keys outright.
import type { Migration } from "../../../types/api/migration.js";
import { ListValue } from "../../channels/aggregate.js";
import type { Key } from "../../channels/keys.js";
import { Command } from "../../core/command.js";
import { START } from "../../core/constants.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { type Fields, isPlainObject } from "../../core/freeze.js";
import type { Program } from "../../engine/program.js";
import { isContinuation } from "../../engine/start.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { getLatestVersion } from "../thread/migrate.js";
import { createStep, pickFields, renameFields } from "../thread/migration-step.js";

/** What is known of a queued run's input. */
export interface InputHistory {
  /** The last migration of the graph for which it was queued. */
  readonly version: number;
  /** Whether that graph's schemas changed it. `state` is written for what they give, and so cannot convert it. */
  readonly isTransformed: boolean;
  /** Whether it is the first input of its thread, and so the whole state. */
  readonly isFirst: boolean;
}

/** The input as the graph now expects it. */
export function migrateInput(program: Program, input: unknown, history: InputHistory, codec: ValueCodec): unknown {
  const { version } = history;
  const latest = getLatestVersion(program);
  if (version === latest) return input;
  const steps = program.migrations.filter((one) => one.version > version);
  const convert = (fields: Fields): Fields =>
    steps.reduce((old, step) => convertFields(old, program, step, history, codec), fields);
  try {
    if (version > latest) throw new Error("run the newer code");
    if (input instanceof Command && isPlainObject(input.update))
      return Object.assign(Object.create(Command.prototype), input, { update: convert(input.update) });
    if (isContinuation(program, input)) return input;
    if (program.io.showsKeys) return isPlainObject(input) ? convert(input) : input;
    return Object(convert({ input: [input] }).input)[0];
  } catch (cause) {
    const problem = `A run on thread '${codec.threadId}' was queued for version ${version} of the graph, and this is version ${latest}`;
    throw new GraphError("MIGRATION_NEEDED", `${problem}: ${getMessage(cause)}.`, { cause });
  }
}

function convertFields(
  fields: Fields,
  program: Program,
  migration: Migration,
  history: InputHistory,
  codec: ValueCodec,
): Fields {
  const [step, { state }] = [createStep(program, migration), migration];
  if (step.update) return step.update(fields, START);
  const old = renameFields(fields, step);
  const refuse = (): never => {
    throw new Error(
      `a step's state cannot convert its input, so give that step an update, which gets the node '${START}'`,
    );
  };
  if (!state) return old;
  const get = (target: Fields, name: string | symbol): unknown =>
    name in target ? Reflect.get(target, name) : refuse();
  const converted = state(new Proxy(old, { get }));
  const isWhole = ({ single, channel }: Key): boolean => single || (history.isFirst && channel instanceof ListValue);
  const result = history.isFirst ? converted : pickFields(converted, (name) => name in old);
  for (const name of new Set([...Object.keys(old), ...Object.keys(result)])) {
    if (name in result && codec.isSame(old[name], result[name])) continue;
    const key = step.findKey(name);
    const isClear = name in result ? key && isWhole(key) : history.isFirst;
    if (!isClear || (history.isTransformed && name in old)) refuse();
  }
  return result;
}

// An edit in the inspector sets a key to the value that was typed over the one that was shown. That value is what the
// key holds, and not a write to it, so it goes around the key's reducer and the transforms of its schema.
import { describeType, getMessage } from "../../core/errors.js";
import { BaseChannel, Overwrite } from "../../index.js";
import { canBeEmpty, findOutputIssue, getEmptyRule, type HostedGraph, type KeyInfo } from "../../integration/index.js";
import type { FieldProblem, KeyView } from "../protocol.js";
import { toProblem } from "./refusal.js";

/** The keys of a graph that its threads store. */
export function listEditableKeys(graph: HostedGraph): KeyView[] {
  const keys = graph.isEntrypoint ? [] : [...graph.keys.values()].filter(({ kind }) => kind !== "untracked");
  return keys.map((key) => ({ name: key.name, takesWrites: takesWrites(key) }));
}

/** Why a key cannot hold a value. `undefined` stands for empty. */
export async function findEditProblems(key: KeyInfo, value: unknown): Promise<FieldProblem[]> {
  const refuse = (message: string): FieldProblem[] => [{ path: [key.name], message }];
  if (value === undefined)
    return isList(key) || canBeEmpty(await getEmptyRule(key.channel))
      ? []
      : refuse("This key cannot be empty. Give it a value.");
  if (isList(key) && !Array.isArray(value)) return refuse(`It takes a list, not ${describeType(value)}.`);
  const issue = key.schema && (await findOutputIssue(key.schema, value));
  return issue ? [toProblem(issue, [key.name])] : findWriteProblems(key, value);
}

/** Why a key's channel refuses a write, as far as it tells beforehand. */
export function findWriteProblems({ name, channel }: KeyInfo, write: unknown): FieldProblem[] {
  try {
    channel.prepare?.(write);
    return [];
  } catch (error) {
    return [{ path: [name], message: getMessage(error) }];
  }
}

/** The write that makes a key hold a value. */
export function toEditWrite(key: KeyInfo, value: unknown): unknown {
  const held = value === undefined && isList(key) ? [] : value;
  return key.kind === "reducer" ? new Overwrite(held as never) : held;
}

/** Such a channel stores something other than what it shows, so nothing but a write can change it. */
function takesWrites({ kind, channel }: KeyInfo): boolean {
  return kind === "custom" || (kind === "transient" && channel.finish !== BaseChannel.prototype.finish);
}

function isList({ kind, channel }: KeyInfo): boolean {
  return kind === "topic" || (kind === "reducer" && Array.isArray(channel.fromCheckpoint().get()));
}

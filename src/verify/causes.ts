// Words what a dry run was refused, so that threads with the same cause fall together, and says what would help.
import type { StrandedThreads } from "../../types/api/verify.js";
import { getEmptyRule } from "../channels/defaults.js";
import { GraphError, getMessage, quoteNames } from "../core/errors.js";
import { findNearestName } from "../core/suggest.js";
import { UnreadableValueError } from "../durable/codec/decode.js";
import { MisfitError } from "../durable/format/misfit.js";
import { parseJoinId } from "../durable/thread/convert-frame.js";
import { getLatestVersion } from "../durable/thread/migrate.js";
import type { Program } from "../engine/program.js";
import type { Refusal } from "./dry-run.js";

/** A cause, without its threads. */
export type Cause = Omit<StrandedThreads, "count" | "threadIds">;

type Wording = Omit<Cause, "graph" | "path" | "error">;

/** The cause of an error. One that says nothing of the thread, since the database has failed, is thrown. */
export async function explain(refusal: Refusal): Promise<Cause> {
  const { error, scope } = refusal;
  if (Object(error).code === "STORAGE_FAILED") throw error;
  return { ...(await word(refusal)), path: scope.path, error: getMessage(error) };
}

/** The cause of a queued run's error. */
export function explainQueued(error: unknown): Cause {
  if (Object(error).code === "STORAGE_FAILED") throw error;
  const reason = getMessage((Object(error).code === "MIGRATION_NEEDED" && Object(error).cause) || error);
  const wording: Wording = wordCodec(error) ?? {
    kind: "input",
    problem: `A queued run cannot start: ${endSentence(reason)}`,
    fix: 'Convert its input with a step of migrate, whose update gets the node "__start__", or cancel the run.',
  };
  return { ...wording, path: [], error: getMessage(error) };
}

/** The cause of a refusal that only a queued call meets. */
export async function explainCall(refusal: Refusal): Promise<Cause> {
  const { error, needed, given } = refusal;
  if (error instanceof MisfitError || needed !== undefined || given) return explain(refusal);
  const cause = explainQueued(error);
  const fix = "Let the schema allow the old answer too, or cancel the run and answer again.";
  return Object(error).code === "INVALID_ANSWER" ? { ...cause, fix } : cause;
}

/** The cause of an error in reading a thread or its mail. */
export function explainUnreadable(error: unknown): Cause {
  if (Object(error).code === "STORAGE_FAILED") throw error;
  return { ...(wordCodec(error) ?? wordUnreadable(error)), path: [], error: getMessage(error) };
}

async function word({ error, scope: { program }, thread, needed, given }: Refusal): Promise<Wording> {
  const unreadable = wordCodec(error);
  if (unreadable) return unreadable;
  if (error instanceof MisfitError) return wordMisfit(error, program);
  const code = error instanceof GraphError ? error.code : undefined;
  const stored = given ?? Object.keys(thread?.values ?? {});
  if (needed !== undefined) return wordMissingKey(needed, "which a pending node needs", program, stored);
  if (code === "MIGRATION_NEEDED") {
    const problem = `A step of migrate fails: ${endSentence(getMessage(Object(error).cause))}`;
    return { kind: "migration", problem, fix: "Mend that step, so that it takes these threads too." };
  }
  if (code === "INVALID_INPUT")
    for (const [name, { channel }] of program.inputs)
      if (!stored.includes(name) && (await getEmptyRule(channel)) === "required")
        return wordMissingKey(name, "which is required", program, stored);
  if (code?.startsWith("STORAGE_")) return wordUnreadable(error);
  const problem = `The state refuses what is stored: ${endSentence(getMessage(error))}`;
  return { kind: "write", problem, ...advise(program, "Convert it", "update: (update, node) => <the new update>") };
}

function wordMisfit({ kind, subject: name }: MisfitError, program: Program): Wording {
  const create = (problem: string, advice: Pick<Cause, "fix" | "step">): Wording => ({
    kind,
    name,
    problem,
    ...advice,
  });
  const key = formatKey(name);
  const rename = (names: Iterable<string>, what: string): string =>
    `{ ${key}: ${JSON.stringify(findNearestName(name, names) ?? `<the new ${what}>`)} }`;
  switch (kind) {
    case "node":
      return create(
        `Node '${name}' is pending, and the graph no longer has it.`,
        advise(program, "Keep the node, or rename it", `renameNodes: ${rename(program.nodes.keys(), "node")}`),
      );
    case "join": {
      const [from, to] = parseJoinId(name);
      const gone = [...from, to].filter((node) => !program.nodes.has(node));
      const renames = gone.map((node) => `${formatKey(node)}: "<the new node>"`).join(", ");
      return create(
        `The join from ${quoteNames(from)} to '${to}' is half filled, and the graph no longer has it.`,
        advise(program, "Keep the join, or hand its arrivals to a new one", renames && `renameNodes: { ${renames} }`),
      );
    }
    case "write":
      return create(
        `A finished task has written '${name}', which is no longer a key.`,
        advise(program, "Keep the key, or rename it", `renameKeys: ${rename(program.keys.keys(), "key")}`),
      );
    case "value":
      return create(`The value of '${name}' no longer fits its key.`, advise(program, "Convert it", formatState(name)));
    case "payload":
      return create(
        `The payload of a Send to '${name}' no longer fits that node's input.`,
        advise(
          program,
          "Convert it",
          `payload: (payload, node) => (node === ${JSON.stringify(name)} ? <the new payload> : payload)`,
        ),
      );
    case "version":
      return create(
        `Version ${name} of the graph stored the thread, and this code is version ${getLatestVersion(program)}.`,
        {
          fix: "Deploy the newer code, or put back the steps that were taken out of migrate.",
        },
      );
  }
}

/** A stored key that the graph lacks may be the missing one, under its old name. */
function wordMissingKey(name: string, why: string, program: Program, stored: readonly string[]): Wording {
  const old = findNearestName(
    name,
    stored.filter((key) => !program.keys.has(key)),
  );
  const advice =
    old === undefined
      ? advise(program, "Give the key a default, name its old key under renameKeys, or fill it", formatState(name))
      : advise(program, "If it has been renamed, say so", `renameKeys: { ${formatKey(old)}: ${JSON.stringify(name)} }`);
  return { kind: "key", name, problem: `The state lacks '${name}', ${why}.`, ...advice };
}

/** A value that cannot be decoded may be met in the middle of a migration. */
function wordCodec(error: unknown): Wording | undefined {
  if (error instanceof UnreadableValueError) {
    const problem = `A stored value cannot be read: ${endSentence(getMessage(error.cause))}`;
    return { kind: "codec", problem, fix: "Give the checkpointer a codec of the old name that reads the old form." };
  }
  return error instanceof GraphError ? wordCodec(error.cause) : undefined;
}

function wordUnreadable(error: unknown): Wording {
  const kind = "unreadable";
  return Object(error).code === "STORAGE_TOO_NEW"
    ? { kind, problem: "A later release of stepgraph stored the thread.", fix: "Upgrade stepgraph." }
    : { kind, problem: "The thread's records are damaged.", fix: "Restore the thread from a backup, or delete it." };
}

function advise(program: Program, action: string, field: string): Pick<Cause, "fix" | "step"> {
  const fields = [`version: ${getLatestVersion(program) + 1}`, field].filter(Boolean);
  return { fix: `${action} in a step of migrate.`, step: `{ ${fields.join(", ")} }` };
}

function formatState(name: string): string {
  return `state: (values) => ({ ...values, ${formatKey(name)}: <the new value> })`;
}

function formatKey(name: string): string {
  return /^[A-Za-z$][\w$]*$/.test(name) ? name : JSON.stringify(name);
}

function endSentence(text: string): string {
  return /[.?]$/.test(text) ? text : `${text}.`;
}

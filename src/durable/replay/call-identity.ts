// How a call is known. Its kind is a text such as "task charge 1x9f-k2-77q": what is called, and a digest of its input.
import { omitUntracked } from "../../channels/keys.js";
import { Command } from "../../core/command.js";
import { GraphError } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import { hash32, hashText } from "../../core/ids.js";
import { Overwrite } from "../../core/overwrite.js";
import type { Call } from "../../engine/ports.js";
import type { Program } from "../../engine/program.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { fingerprintFormat1 } from "../format/format-1.js";

const KEY_MARK = "key:";

/** A call's kind, in its parts. */
export interface CallKind {
  readonly text: string;
  /** Such as "task charge". */
  readonly callee: string;
  /** The digest of its input, or of its key. */
  readonly digest: string;
  readonly isKeyed: boolean;
}

/** What a new call is known by. */
export interface CallIdentity {
  readonly kind: CallKind;
  /** The kinds under which it may have been stored before it had a key or a name, or by format 1. */
  readonly formerKinds: readonly string[];
  /** What its record's key starts with. */
  readonly label: string;
}

/** Reads a kind, or the key of a record, which adds " #1" and so on for equal calls. */
export function parseKind(key: string): CallKind {
  const text = key.replace(/ #\d+$/, "");
  const split = text.lastIndexOf(" ");
  const [digest = ""] = text.slice(split + 1).split("@");
  return { text, callee: text.slice(0, split), digest, isKeyed: digest.startsWith(KEY_MARK) };
}

/** Works out a call's identity from its input as the checkpointer would store it. Throws if it could not. */
export function identifyCall(
  call: Call<unknown>,
  codec: ValueCodec,
  { format1, hasHistory }: { format1: boolean; hasHistory: boolean },
): CallIdentity {
  const { name, key, program, input } = call;
  const callee = `${program ? "graph" : "task"} ${name}`;
  // Graphs without a name may get the same input, so their nodes count too.
  const shape = program ? `@${hash32(JSON.stringify([...program.nodes.keys()])).toString(36)}` : "";
  const what = program ? `the input of ${name ? `graph '${name}'` : "a graph"}` : `the arguments of task '${name}'`;
  let unkeyed: string | undefined;
  try {
    // A key spares the digest, unless a call may have been stored before the key was added.
    if (key === undefined || hasHistory)
      unkeyed = `${callee} ${codec.digester.digest(codec.encodeInput(program ? toStorable(program, input) : input, what))}${shape}`;
  } catch (error) {
    if (key === undefined) throw explainUnstorable(error, program);
  }
  const text = key === undefined && unkeyed ? unkeyed : `${callee} ${KEY_MARK}${hashText(key ?? "")}`;
  const old = format1 ? `${callee} ${fingerprintFormat1(input)}` : undefined;
  const unnamed = program && unkeyed?.replace(callee, "graph ");
  const formerKinds = [unkeyed, unnamed, old].filter((kind): kind is string => kind !== undefined && kind !== text);
  return { kind: parseKind(text), formerKinds, label: key === undefined && old ? old : text };
}

/** How messages name what a kind calls. */
export function describeCallee({ callee }: CallKind): string {
  const name = callee.slice(callee.indexOf(" ") + 1);
  return callee.startsWith("task") ? `task '${name}'` : name ? `graph '${name}'` : "a graph with no name";
}

function toStorable(program: Program, input: unknown): unknown {
  if (input instanceof Command) {
    const goto = input.goto.map((target) => (typeof target === "string" ? target : { ...target }));
    return [toStorable(program, input.update), goto];
  }
  if (!program.io.showsKeys || typeof input !== "object" || input === null) return input;
  const fields = Object.entries(omitUntracked(program, isPlainObject(input) ? input : { ...input }));
  return Object.fromEntries(
    fields.map(([name, value]) => [name, value instanceof Overwrite ? { "~overwrite": value.value } : value]),
  );
}

function explainUnstorable(cause: unknown, program: Program | undefined): unknown {
  if (!(cause instanceof GraphError)) return cause;
  const key = program ? "invoke(input, { key })" : "task(name, fn, { key })";
  const fix = `A replay knows a call by that value. Close over it, add a codec for it, or give the call a key: ${key}.`;
  return new GraphError("UNSTORABLE_VALUE", `${cause.message} ${fix}`, { cause: cause.cause });
}

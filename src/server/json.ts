import type { Fields } from "../core/freeze.js";
import { Overwrite } from "../core/overwrite.js";
import { isInstance } from "../core/realm.js";

const LANGCHAIN_MESSAGE = Symbol.for("langchain.message");

/** JSON of any value. What JSON lacks is spelled out, where `JSON.stringify` would throw or leave `{}`. */
export function toJson(value: unknown): string {
  return JSON.stringify(toJsonSafe(value, [])) ?? "null";
}

/** A response with this JSON text. */
export function respondWithJson(json: string, status = 200, headers?: Record<string, string>): Response {
  const fixed = { "content-type": "application/json", "cache-control": "no-store" };
  return new Response(json, { status, headers: { ...fixed, ...headers } });
}

/** A response with this value. */
export function respondWithValue(value: unknown, headers?: Record<string, string>): Response {
  return respondWithJson(toJson(value), 200, headers);
}

/** Bytes as base64. */
export function encodeBytes(bytes: ArrayBuffer | ArrayBufferView): string {
  const view = ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes);
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64");
}

/** Whether a value is an instance of one of LangChain's classes of messages. */
export function isLangChainMessage(value: object): boolean {
  return LANGCHAIN_MESSAGE in value;
}

/** Such a message as the protocol carries it. Its own `toJSON` gives a form that no front end reads. */
export function toLangChainFields(message: object): Fields {
  return Object.fromEntries(Object.entries(message).filter(([name]) => !name.startsWith("lc_")));
}

/** Replaces what JSON lacks, at any depth. It copies only the objects that hold such a value. */
function toJsonSafe(value: unknown, ancestors: object[]): unknown {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object" || value === null) return value;
  if (ancestors.includes(value)) return "[Circular]";
  ancestors.push(value);
  const substitute = findSubstitute(value);
  const result = substitute === value ? toJsonSafeParts(value, ancestors) : toJsonSafe(substitute, ancestors);
  ancestors.pop();
  return result;
}

function toJsonSafeParts(value: object, ancestors: object[]): unknown {
  const parts: Record<string | number, unknown> = Object(value);
  let copy: typeof parts | undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const part = toJsonSafe(parts[key], ancestors);
    if (part === parts[key]) continue;
    copy ??= Array.isArray(value) ? Object.assign([], parts) : { ...parts };
    copy[key] = part;
  }
  return copy ?? value;
}

function findSubstitute(value: object): unknown {
  if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  if (isLangChainMessage(value)) return toLangChainFields(value);
  if (isInstance(value, Map) || isInstance(value, Set)) return [...value];
  if (isInstance(value, ArrayBuffer) || ArrayBuffer.isView(value)) return encodeBytes(value);
  if (value instanceof Overwrite) return { __overwrite__: value.value };
  if (isInstance(value, Error)) return { name: value.name, message: value.message };
  if (isInstance(value, RegExp)) return String(value);
  return "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
}

import { Overwrite } from "../core/overwrite.js";

/** JSON of any value. What JSON lacks is spelled out, where `JSON.stringify` would throw or leave `{}`. */
export function toJson(value: unknown): string {
  return JSON.stringify(plain(value, [])) ?? "null";
}

/** A response with this JSON text. */
export function respond(json: string, status = 200, headers?: Record<string, string>): Response {
  const fixed = { "content-type": "application/json", "cache-control": "no-store" };
  return new Response(json, { status, headers: { ...fixed, ...headers } });
}

/** A response with this value. */
export function reply(value: unknown, headers?: Record<string, string>): Response {
  return respond(toJson(value), 200, headers);
}

/** Bytes as base64. */
export function toBase64(bytes: ArrayBuffer | ArrayBufferView): string {
  const view = ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes);
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64");
}

/** Copies only the parts that have to change. */
function plain(value: unknown, ancestors: object[]): unknown {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (typeof value !== "object" || value === null) return value;
  if (ancestors.includes(value)) return "[Circular]";
  ancestors.push(value);
  const stand = standIn(value);
  const result = stand === value ? withPlainParts(value, ancestors) : plain(stand, ancestors);
  ancestors.pop();
  return result;
}

function withPlainParts(value: object, ancestors: object[]): unknown {
  const parts = value as Record<string | number, unknown>;
  let changed: typeof parts | undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const part = plain(parts[key], ancestors);
    if (part === parts[key]) continue;
    changed ??= (Array.isArray(value) ? [...value] : { ...value }) as typeof parts;
    changed[key] = part;
  }
  return changed ?? value;
}

function standIn(value: object): unknown {
  if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return toBase64(value);
  if (value instanceof Overwrite) return { __overwrite__: value.value };
  if (value instanceof Error) return { name: value.name, message: value.message };
  if (value instanceof RegExp) return String(value);
  return "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
}

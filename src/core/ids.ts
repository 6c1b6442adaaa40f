import { share } from "./shared.js";

/** A 32-bit hash of a text. It finds accidents, and is no defence against an attacker. */
export function hash32(text: string): number {
  let hash = text.length;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
    hash ^= hash >>> 15;
  }
  return hash >>> 0;
}

/** A 96-bit name for a text, the same in every process. Stored threads rely on it, so it must not change. */
export function hashText(text: string): string {
  // Three hashes like `hash32`, in one pass.
  let [a, b, c] = [text.length, text.length, text.length];
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    a = Math.imul(a ^ code, 0x9e3779b1);
    b = Math.imul(b ^ code, 0x85ebca77);
    c = Math.imul(c ^ code, 0xc2b2ae3d);
    a ^= a >>> 15;
    b ^= b >>> 15;
    c ^= c >>> 15;
  }
  return `${(a >>> 0).toString(36)}-${(b >>> 0).toString(36)}-${(c >>> 0).toString(36)}`;
}

let prefix = "";
let issued = 0;

/** An id that no other process makes: 20 random hex digits, and a count. */
export function createId(): string {
  if (issued % 0x1000 === 0) {
    const bytes = crypto.getRandomValues(new Uint8Array(10));
    prefix = Array.from(bytes, (byte) => (byte + 256).toString(16).slice(1)).join("");
  }
  return prefix + (0x1000 + (issued++ % 0x1000)).toString(16).slice(1);
}

const objectIds = /* @__PURE__ */ share("objectIds", () => new WeakMap<object, string>());

/** An id that stands for one object, for as long as it lives. */
export function identify(object: object): string {
  const id = objectIds.get(object) ?? createId();
  objectIds.set(object, id);
  return id;
}

import type { Fields } from "../core/freeze.js";

/** A task's writes as objects. A key that it wrote more than once starts another, so that no write is hidden. */
export function toUpdates(
  writes: readonly { key: { name: string }; value: unknown }[],
  io: { toOutput(values: Fields): unknown } | undefined,
): unknown[] {
  let last: Fields = {};
  const updates = [last];
  for (const { key, value } of writes) {
    if (Object.hasOwn(last, key.name)) {
      last = {};
      updates.push(last);
    }
    last[key.name] = value;
  }
  return io ? updates.map(io.toOutput) : updates;
}

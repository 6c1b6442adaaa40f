/**
 * The one value under this name for every copy of the library, which the first to ask makes. A bundler may give each
 * entry point its own copy, and a graph of one may then meet a checkpointer, a task or a runner of another.
 */
export function share<T>(name: string, create: () => T): T {
  const key = Symbol.for(`stepgraph.shared.${name}`);
  if (!(key in globalThis)) Reflect.set(globalThis, key, create());
  return Reflect.get(globalThis, key);
}

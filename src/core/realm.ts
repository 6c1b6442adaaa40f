// Each realm has its own `Date`, `Map`, `Error` and so on. Jest and Next.js's edge runtime run code in a realm of its
// own, while `fetch`, `structuredClone` and Node's modules make their values in the outer one. `instanceof` misses those.

/** A class that the platform defines. */
export type BuiltinClass<T> = (abstract new (...args: never) => T) & { readonly prototype: T };

/** `instanceof` for a built-in class, which also knows that class in other realms. */
export function isInstance<T>(value: unknown, type: BuiltinClass<T>): value is T {
  if (value instanceof type) return true;
  for (let object = value; typeof object === "object" && object !== null; object = Object.getPrototypeOf(object))
    if (isDirectInstance(object, type)) return true;
  return false;
}

/** The same, but not for an instance of a subclass. */
export function isDirectInstance<T>(value: object, type: BuiltinClass<T>): value is T & object {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === type.prototype) return true;
  const own = prototype?.constructor;
  return own?.name === type.name && own.prototype === prototype && hasNativeMethod(prototype);
}

/** The constructor alone would not tell, since Next.js wraps that of `Date`. */
function hasNativeMethod(prototype: object): boolean {
  return Object.values(Object.getOwnPropertyDescriptors(prototype)).some(
    ({ value }) => typeof value === "function" && String(value).includes("[native code]"),
  );
}

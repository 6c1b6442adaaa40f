type Class = { readonly prototype: object };

/**
 * Makes `instanceof` recognise a class's instances from every copy of the library. A bundler may give each entry point
 * its own copy, and a `Command` that was taken for plain data would be misread.
 */
export function brand(type: Class, name: string): void {
  const mark = Symbol.for(`stepgraph.${name}`);
  function hasInstance(this: Class, value: unknown): boolean {
    if (typeof value !== "object" || value === null) return false;
    // A user's subclass inherits this function, and keeps the usual meaning.
    return this === type ? mark in value : Object.prototype.isPrototypeOf.call(this.prototype, value);
  }
  Object.defineProperty(type.prototype, mark, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, { value: hasInstance });
}

/** Whether an object is of the branded class itself, and not of a subclass. */
export function isExactly(object: object, name: string): boolean {
  return Object.hasOwn(Object.getPrototypeOf(object), Symbol.for(`stepgraph.${name}`));
}

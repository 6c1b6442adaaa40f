// `stepgraph verify` loads a user's file, which opens its own databases. So it tells the back ends of the whole process,
// in every copy of the library, to make and change nothing.
const READ_ONLY = Symbol.for("stepgraph.readOnly");

/** From now on, the SQLite and PostgreSQL back ends of this process only read. `onRefusal` hears of each try at more. */
export function forbidWrites(onRefusal: () => void): void {
  Reflect.set(globalThis, READ_ONLY, onRefusal);
}

export function isReadOnly(): boolean {
  return READ_ONLY in globalThis;
}

/** Throws if this process only reads. */
export function checkWritable(): void {
  if (!isReadOnly()) return;
  Reflect.get(globalThis, READ_ONLY)();
  throw new Error("stepgraph verify writes nothing, so the file must not start work as it is loaded");
}

/** Throws if this process only reads, and so cannot make the tables that a database lacks. */
export function checkCreatable(): void {
  if (isReadOnly())
    throw new Error("the database does not exist, or has no tables of stepgraph's. Check that it is the right one");
}

import type { DurableObjectStorage, SqliteDatabase } from "./driver.js";

/** Whether a database is a Durable Object's. */
export function isDurableObjectStorage(source: unknown): source is DurableObjectStorage {
  return typeof Object(source).transactionSync === "function";
}

/** The object's database, with a driver's methods. The platform prepares and keeps the statements by itself. */
export function toDatabase({ sql }: DurableObjectStorage): SqliteDatabase {
  const query = (text: string, values: unknown[] = []): Record<string, unknown>[] =>
    sql
      .exec(text, ...(values as never[]))
      .toArray()
      .map(wrapBytes);
  return {
    exec: query,
    prepare: (text) => ({
      all: (...values) => query(text, values),
      get: (...values) => query(text, values)[0],
      run(...values) {
        query(text, values);
        return { changes: Number(query("SELECT changes() AS count")[0]?.count) };
      },
    }),
    close() {},
  };
}

function wrapBytes(row: Record<string, unknown>): Record<string, unknown> {
  for (const [name, value] of Object.entries(row)) if (value instanceof ArrayBuffer) row[name] = new Uint8Array(value);
  return row;
}

import type { ShelfRange, ShelfRow } from "../store/shelf.js";
import type { Row } from "./sql.js";

// What the SQL back ends share.

/** The columns that a reader needs beside an item's id and times. `vector` is the way to select that. */
export function listContentColumns(needs: ShelfRange["needs"], vector: string): string {
  return { nothing: "", text: ", text", vector: `, text, ${vector}` }[needs];
}

/** Ends an `INSERT` into a table that is named `item` there. */
export const OR_REPLACE = `ON CONFLICT (id) DO UPDATE SET text = excluded.text, vector = excluded.vector,
  created_at = CASE WHEN item.expires_at <= excluded.updated_at THEN excluded.created_at ELSE item.created_at END,
  updated_at = excluded.updated_at, expires_at = excluded.expires_at`;

/** Reads a row of the items. */
export function toShelfRow(row: Row): ShelfRow {
  return {
    id: String(row.id),
    text: String(row.text ?? ""),
    vector: toBytes(row.vector),
    createdAt: Number(row.created_at),
    updatedAt: Number(row.updated_at),
    expiresAt: row.expires_at === null ? undefined : Number(row.expires_at),
  };
}

/** SQLite gives bytes, and PostgreSQL their base64. */
function toBytes(column: unknown): Uint8Array | undefined {
  if (typeof column === "string") return Buffer.from(column, "base64");
  return (column as Uint8Array | null | undefined) ?? undefined;
}

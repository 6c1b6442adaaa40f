import type { ShelfRange, ShelfRow } from "../store/shelf.js";
import type { Row } from "./sql.js";

// What the SQL back ends share.

/** The columns that a reader needs. */
export function columnsFor(needs: ShelfRange["needs"]): string {
  return `id, created_at, updated_at, expires_at${{ nothing: "", text: ", text", vector: ", text, vector" }[needs]}`;
}

/** Ends an `INSERT` into a table that is named `item` there. */
export const OR_REPLACE = `ON CONFLICT (id) DO UPDATE SET text = excluded.text, vector = excluded.vector,
  created_at = CASE WHEN item.expires_at <= excluded.updated_at THEN excluded.created_at ELSE item.created_at END,
  updated_at = excluded.updated_at, expires_at = excluded.expires_at`;

/** Reads a row of the items. */
export function toShelfRow(row: Row): ShelfRow {
  return {
    id: row.id as string,
    text: row.text as string,
    vector: (row.vector as Uint8Array | null) ?? undefined,
    createdAt: Number(row.created_at),
    updatedAt: Number(row.updated_at),
    expiresAt: row.expires_at === null ? undefined : Number(row.expires_at),
  };
}

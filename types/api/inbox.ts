import type { Schema } from "./schema.js";
import type { Mail } from "./waits.js";

/** The `inbox` option: a schema for each name of mail. */
export type InboxSchemas = Readonly<Record<string, Schema>>;

/**
 * The data of each name in an inbox, as `receive` gives it, or with `"input"` as `deliver` takes it.
 *
 * @example
 * type Data = InboxData<{ paid: Schema<string, number> }>; // { paid: number }
 */
export type InboxData<Schemas, Side extends "input" | "output" = "output"> = Schemas extends unknown
  ? { [Name in keyof Schemas]: Schemas[Name] extends Schema ? SchemaTypes<Schemas[Name]>[Side] : never }
  : never;

type SchemaTypes<One extends Schema> = NonNullable<One["~standard"]["types"]>;

/** The mail with these names, as a union. An inbox of `unknown` has every name. */
export type NamedMail<Inbox, Name = keyof Inbox> = Name extends string
  ? Mail<Name, Name extends keyof Inbox ? Inbox[Name] : unknown>
  : never;

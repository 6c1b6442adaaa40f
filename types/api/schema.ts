import type { StandardSchemaV1 } from "@standard-schema/spec";

/**
 * Any [Standard Schema](https://standardschema.dev): Zod, Valibot, ArkType, or `typed<T>()`.
 *
 * @example
 * const age: Schema<string, number> = z.string().transform(Number);
 */
export type Schema<In = unknown, Out = In> = StandardSchemaV1<In, Out>;

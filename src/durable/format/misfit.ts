import { GraphError } from "../../core/errors.js";

/** The part of a stored thread that its graph cannot take: a pending node, join or write, a value, a payload, or its version. */
export type MisfitKind = "node" | "join" | "write" | "value" | "payload" | "version";

/** A `MIGRATION_NEEDED` error that also says, apart from its message, what does not fit. */
export class MisfitError extends GraphError {
  constructor(
    readonly kind: MisfitKind,
    /** The name of the node or the key, the id of the join, or the version. */
    readonly subject: string,
    message: string,
  ) {
    super("MIGRATION_NEEDED", message);
  }
}

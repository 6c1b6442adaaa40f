import type { AnyPayloadNode } from "./facts.js";

/**
 * What the checks read of a builder.
 *
 * @example
 * type HasNode<B extends AnyBuilder, Name> = Name extends B["~nodes"] ? true : false;
 */
export interface AnyBuilder {
  readonly "~nodes": string;
  readonly "~payloads": AnyPayloadNode;
  readonly "~facts": unknown;
  readonly "~present": string;
}

/** A builder with no nodes yet. Against it, only what a node writes is checked, and not where it goes. */
export interface EmptyBuilder extends AnyBuilder {
  readonly "~nodes": never;
  readonly "~payloads": never;
  readonly "~present": never;
}

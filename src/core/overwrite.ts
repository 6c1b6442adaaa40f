import type { Literal } from "../../types/util/literal.js";
import { brand } from "./brand.js";

/**
 * Sets a reducer's value outright, in place of folding into it. It beats the step's other writes to that key.
 *
 * @example
 * builder.addNode("reset", () => ({ notes: new Overwrite([]) }));
 */
export class Overwrite<const Value extends Literal = Literal> {
  /** For the compiler only. */
  declare readonly "~overwrite": true;

  constructor(
    /** The key's new value. */
    readonly value: Value,
  ) {}
}
brand(Overwrite, "Overwrite");

import type { AnySpec } from "../api/spec.js";
import type { WithPresent } from "../api/state.js";
import type { PresentAtEnd } from "../checks/needs.js";
import type { Link, Links } from "../checks/reach.js";
import type { End } from "../util/names.js";
import type { Get } from "../util/unions.js";
import type { AlwaysWrittenKeys } from "./subgraph.js";

/**
 * The output of a run that is done. The run does not end without a key that `output` declares as required. Any other key
 * that starts empty is present if every path writes it.
 *
 * @example
 * type S = Spec<{ answer: LastValue<string> }, {}>;
 * type Output = OutputOf<S, Edge<typeof START, "a"> | Writes<"a", { answer: string }>>; // { readonly answer: string }
 */
export type OutputOf<
  S extends AnySpec,
  Facts,
  Unproven = Exclude<S["expectedOutput"] & S["empty"], S["requiredOutput"]>,
> = [S["expectedOutput"] & S["empty"]] extends [never]
  ? S["output"]
  : WithPresent<S["output"], S["requiredOutput"] | ProvenOutput<Unproven, Facts, S>>;

type ProvenOutput<Key, Facts, S extends AnySpec, All extends Link = Links<Facts>> = [Key] extends [never]
  ? never
  : unknown extends Facts
    ? never
    :
        | (Key & AlwaysWrittenKeys<Facts>)
        | ("opaque" extends Get<Facts, "kind"> ? never : PresentAtEnd<Key, Facts, All["from"] | All["to"] | End, S>);

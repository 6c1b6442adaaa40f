import type { AnySpec } from "../api/spec.js";
import type { AnyBuilder } from "../facts/builder-types.js";
import type { WrittenBy } from "../facts/subgraph.js";
import type { NameText } from "../util/names.js";
import type { Get } from "../util/unions.js";
import type { InboxProblem } from "./inbox.js";
import type { DeepMismatch } from "./mismatch.js";
import type { ReducerProblem } from "./reducers.js";
import type { AddedTwice } from "./wording.js";

/**
 * What is wrong with adding a builder's nodes to another. They were checked against the fragment's own state, `Own`, so
 * each of its keys must be read and written alike in the graph.
 *
 * @example
 * type Own = Spec<{ n: LastValue<number> }>;
 * type Problem = FragmentProblem<Own, GraphBuilder<Own, "a">, Spec<{}>, GraphBuilder<Spec<{}>>>;
 * // "The fragment has 'n', which is not a state key"
 */
export type FragmentProblem<Own extends AnySpec, Fragment extends AnyBuilder, S extends AnySpec, B extends AnyBuilder> =
  | (string extends B["~nodes"] | Fragment["~nodes"] ? never : AddedTwice<NameText<B["~nodes"] & Fragment["~nodes"]>>)
  | FragmentKeyProblem<keyof Own["read"], WrittenBy<Fragment["~facts"]>, Own, S>
  | (undefined extends Own["context"]
      ? never
      : [S["context"]] extends [Own["context"]]
        ? never
        : DeepMismatch<"The fragment needs a context that the graph lacks", "context", Own["context"], S["context"]>)
  | InboxProblem<"The fragment", Own["inbox"], S["inbox"]>
  | ([Own["eventsIn"]] extends [S["eventsIn"]]
      ? never
      : DeepMismatch<"The fragment emits events that the graph lacks", "event", S["eventsIn"], Own["eventsIn"]>);

type FragmentKeyProblem<Key, Written, Own extends AnySpec, S extends AnySpec> = Key extends keyof S["read"] & string
  ? [Get<Own["update"], Key>] extends [Get<S["update"], Key>]
    ? [Get<S["read"], Key>] extends [Get<Own["read"], Key>]
      ? ReducerProblem<"The fragment", Key & Written, Own["reducers"], S>
      : DeepMismatch<`The fragment reads another type for '${Key}'`, Key, Get<Own["read"], Key>, Get<S["read"], Key>>
    : `The fragment writes another type for '${Key}'. Use the same channel in both`
  : `The fragment has '${Key & string}', which is not a state key`;

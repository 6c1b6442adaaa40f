import type { AnyBuilder } from "../facts/builder-types.js";
import type { EagerPayloads } from "../facts/targets.js";
import type { End, SuggestedName } from "../util/names.js";
import type { Completions } from "./command.js";
import type { MaybeAsync, RuntimeOf } from "./node.js";
import type { AnySpec } from "./spec.js";
import type { WithPresent } from "./state.js";

/** The context for a router that is written in place. It accepts every result. Its literals and its tuple keep those of the result. */
export type InlineRouter<S extends AnySpec, B extends AnyBuilder, Input> = (
  state: Input,
  runtime: RuntimeOf<S>,
) => RouterContext<S, B["~nodes"], EagerPayloads<B["~payloads"]>>;

type RouterContext<S, Nodes, Payloads> = MaybeAsync<
  RouterItem<S, Nodes, Payloads> | readonly RouterItem<S, Nodes, Payloads>[] | [] | {} | null | undefined | void
>;

type RouterItem<S, Nodes, Payloads> = SuggestedName<Nodes | End> | 0 | boolean | Completions<Nodes, S, Payloads>;

/**
 * What a router after `From` reads: the state, in which the keys that the node needs or always writes are present.
 *
 * @example
 * type State = RouterInput<Spec<{ n: LastValue<number, "optional"> }>, "a", "a: n">; // { readonly n: number }
 */
export type RouterInput<S extends AnySpec, From, Present> = [Present] extends [never]
  ? S["read"]
  : PresentAfter<From & string, S["empty"], Present> extends infer Keys
    ? [Keys] extends [never]
      ? S["read"]
      : WithPresent<S["read"], Keys>
    : never;

type PresentAfter<From extends string, Key, Present> = Key extends string
  ? `${From}: ${Key}` extends Present
    ? Key
    : never
  : never;

import type { Receive } from "../api/pauses.js";
import type { Suggestion } from "../util/suggestion.js";
import type { OrElse } from "../util/unions.js";
import type { InboxProblem } from "./inbox.js";
import type { DeepMismatch, Mismatch } from "./mismatch.js";

/**
 * What is wrong with the parameters of a node or a router that is given this input and this runtime.
 * `Advice` says how to get a key that may be empty.
 *
 * @example
 * type Problem = ParameterProblem<"It", (s: { n: number }) => void, { n: string }, unknown, "">;
 * // ["It reads another type for 'n'", { expected: number; got: string }]
 */
export type ParameterProblem<Subject extends string, Fn, Input, Runtime, Advice extends string> = Fn extends (
  input: Input,
  runtime: Runtime,
) => unknown
  ? never
  : Fn extends (input: infer WantedInput, runtime: infer WantedRuntime) => unknown
    ? [Input] extends [WantedInput]
      ? OrElse<ReceiverProblem<Subject, WantedRuntime, Runtime>, RuntimeProblem<Subject, WantedRuntime, Runtime>>
      : ReadProblem<Subject, WantedInput, Input, Advice>
    : `${Subject} takes more than the state and the runtime`;

type ReadProblem<Subject extends string, Wanted, Input, Advice extends string> = (
  [Wanted, Input] extends [object, object]
    ? ReadKeyProblem<Subject, Wanted, Input, keyof Wanted, Advice>
    : never
) extends infer Problem
  ? [Problem] extends [never]
    ? Mismatch<`${Subject} has a first parameter that does not fit its input`, Wanted, Input>
    : Problem
  : never;

type ReadKeyProblem<
  Subject extends string,
  Wanted,
  Input,
  Key extends keyof Wanted,
  Advice extends string,
> = Key extends keyof Input & string
  ? [Input[Key]] extends [Wanted[Key]]
    ? never
    : [Input[Key]] extends [Wanted[Key] | undefined]
      ? `${Subject} reads '${Key}' as present, but it may be empty. ${Advice}`
      : DeepMismatch<`${Subject} reads another type for '${Key}'`, Key, Wanted[Key], Input[Key]>
  : Key extends string
    ? {} extends Pick<Wanted, Key>
      ? never
      : `${Subject} reads '${Key}', which is not in its input${Suggestion<Key, keyof Input>}`
    : never;

type ReceiverProblem<Subject extends string, Wanted, Runtime> = [Wanted, Runtime] extends [
  { readonly receive: Receive<infer WantedInbox> },
  { readonly receive: Receive<infer Inbox> },
]
  ? InboxProblem<Subject, WantedInbox, Inbox>
  : never;

type RuntimeProblem<Subject extends string, Wanted, Runtime> = [Wanted, Runtime] extends [
  { readonly context: infer WantedContext },
  { readonly context: infer Context },
]
  ? [Context] extends [WantedContext]
    ? OtherRuntime<Subject>
    : DeepMismatch<`${Subject} needs a context that the graph lacks`, "context", WantedContext, Context>
  : OtherRuntime<Subject>;

type OtherRuntime<Subject extends string> =
  `${Subject} has a second parameter that does not fit the runtime. Compare its events, ask and answer with those declared`;

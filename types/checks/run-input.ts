import type { IsAny } from "type-fest";
import type { AnyCommand, CommandTypes } from "../api/command.js";
import type { AnySpec } from "../api/spec.js";
import type { Asks, FactsOfKind } from "../facts/facts.js";
import type { DefinedKeys, UpdateIn } from "../facts/written.js";
import type { End, NameText } from "../util/names.js";
import type { OrElse } from "../util/unions.js";
import type { DeepMismatch } from "./mismatch.js";
import type { UnknownNodeProblem } from "./problem.js";
import type { StateUpdateProblem, UndefinedWriteProblem, UpdateProblem } from "./update.js";

/** `any`, or a type parameter that is still at its bound, as it is while the editor completes. */
export type IsUninferred<T> = unknown extends T ? ([Extract<T, null>] extends [never] ? false : true) : false;

/**
 * What is wrong with a run's input. With a checkpointer, a required key may be stored from an earlier turn.
 *
 * @example
 * type Problem = InputProblem<{}, Spec<{ topic: LastValue<string> }>, "a", never, "unsaved">;
 * // "The input lacks 'topic', which is required"
 */
export type InputProblem<Input, S extends AnySpec, Nodes, Facts, Stored> =
  IsUninferred<Input> extends true
    ? never
    : Input extends null | undefined
      ? Stored extends "unsaved"
        ? "The graph has no checkpointer, so there is nothing to carry on with"
        : never
      : Input extends AnyCommand
        ? InputCommandProblem<Input["~command"], S, Nodes, Facts>
        :
            | UpdateProblem<"The input has", Input, S["input"], S["managed"], "an input key">
            | (Stored extends "saved" | "optional"
                ? UndefinedWriteProblem<"The input has", Input, S["ignoresUndefined"]>
                : `The input lacks '${Exclude<S["required"], GivenKeys<Input>> & string}', which is required`);

/** What is wrong with the arguments of `invoke` or `stream`. */
export type RunProblem<Input, S extends AnySpec, Nodes, Facts, Stored, Id, Context> =
  true extends IsFromNamedGraph<Input>
    ?
        | InputProblem<Exclude<Input, NamedGraphInput | AnyCommand | null>, S, Nodes, Facts, Stored>
        | OptionsProblem<S["contextIn"], Stored, string, Context>
    : InputProblem<Input, S, Nodes, Facts, Stored> | OptionsProblem<S["contextIn"], Stored, Id, Context>;

/**
 * No value has this type. It stands among the inputs of a `Graph`, so that `invoke` can tell when tsc compares it with
 * that type's. Only the values and the context are checked then, and the rest is left to the run.
 */
export interface NamedGraphInput {
  readonly "~namedGraph": never;
}

type IsFromNamedGraph<Input> = unknown extends Input ? false : Input extends NamedGraphInput ? true : false;

/** A type whose keys are unknown has been refused for that, or is left to the run. */
type GivenKeys<Input> = unknown extends Input
  ? string
  : string extends keyof Input
    ? string
    : Input extends object
      ? DefinedKeys<Input>
      : never;

type InputCommandProblem<Command extends CommandTypes, S extends AnySpec, Nodes, Facts> =
  | ResumeProblem<Command["details"]["resume"], OrElse<DeclaredAnswers<FactsOfKind<Facts, "asks">>, unknown>>
  | StateUpdateProblem<"The Command writes", UpdateIn<Command, {}>, S>
  | UnknownNodeProblem<"The Command goes to", NameText<Command["goto"]>, NameText<Nodes>, End>;

type DeclaredAnswers<Facts> = Facts extends Asks<unknown, unknown, infer Answer> ? Answer : never;

/** A computed key gives an index signature. That is how a map of ids is told from an object that is a wrong answer. */
export type ResumeProblem<Given, Answer> = unknown extends Given
  ? never
  : Given extends Answer
    ? never
    : [IsIdMap<Given>, Given[keyof Given]] extends [true, Answer]
      ? never
      : DeepMismatch<"resume has the wrong type for this graph's answers", "resume", Answer, Given>;

type IsIdMap<Given> = string extends keyof Given
  ? true
  : [keyof Given] extends [never]
    ? false
    : keyof Given extends `interrupt_${string}`
      ? true
      : false;

/** `Id` and `Context` stay `never` when they are not passed. A required parameter would only say "Expected 2 arguments". */
export type OptionsProblem<ContextIn, Stored, Id, Context> =
  | (Stored extends "saved" ? IfMissing<Id, "The graph has a checkpointer, so the options need a threadId"> : never)
  | (undefined extends ContextIn
      ? never
      : Stored extends "nested"
        ? never
        : IfMissing<Context, "The options lack the graph's context">);

type IfMissing<Option, Problem> = [Option, IsAny<Option>] extends [undefined, false] ? Problem : never;

import type { NamedMail } from "../api/inbox.js";
import type { Mail } from "../api/waits.js";
import type { Waits } from "../facts/facts.js";
import type { Suggestion } from "../util/suggestion.js";
import type { DeepMismatch } from "./mismatch.js";

/**
 * The problem with each of these names that an inbox lacks.
 *
 * @example
 * type Problem = UnknownMailProblem<"It receives", "piad", "paid">;
 * // "It receives 'piad', which is not in the inbox (did you mean 'paid'?)"
 */
export type UnknownMailProblem<Subject extends string, Name, Known> = Name extends Known
  ? never
  : [Known] extends [never]
    ? `${Subject} '${Name & string}', but no inbox is declared`
    : Name extends ""
      ? [`${Subject} '', which is not in the inbox`, { known: Known }]
      : string extends Name
        ? `${Subject} any string, which may not be in the inbox`
        : `${Subject} '${Name & string}', which is not in the inbox${Suggestion<Name & string, Known>}`;

/** What is wrong with code that was typed for the inbox `Wanted`, in a graph with this one. */
export type InboxProblem<Subject extends string, Wanted, Inbox> =
  | UnknownMailProblem<`${Subject} expects mail named`, keyof Wanted, keyof Inbox>
  | SharedMailProblem<Subject, NamedMail<Wanted>, Inbox>;

/** The graph's own schema parses a name that it shares, so its data has to be what the other expects. */
export type SharedMailProblem<Subject extends string, Wanted, Inbox> =
  Wanted extends Mail<infer Name extends keyof Inbox & string, infer Data>
    ? { data: Inbox[Name] } extends { data: Data }
      ? never
      : DeepMismatch<`${Subject} expects another type for the mail '${Name}'`, "data", Data, Inbox[Name]>
    : never;

/** A name that only subgraphs declare is parsed by the schema of any one of them, so they all have to agree. */
export type SiblingMailProblem<Fact, OwnNames, All = Fact> =
  Fact extends Waits<infer Node extends string, infer Received, unknown>
    ? DisagreementProblem<Node, Exclude<Received, Mail<OwnNames>>, All>
    : never;

type DisagreementProblem<Node extends string, Wanted, Other> =
  Wanted extends Mail<infer Name extends string>
    ? Other extends Waits<infer OtherNode extends string, infer Received, unknown>
      ? [Extract<Received, Mail<Name>>] extends [Wanted]
        ? never
        : `Subgraphs '${Node}' and '${OtherNode}' have different types for the mail '${Name}'. Use the same schema in both`
      : never
    : never;

import type { Literal } from "../util/literal.js";
import type { Get, IsUnion, KeysOf, OrElse } from "../util/unions.js";

/** What `new Send(node, payload)` is to the compiler. */
export interface SendOf<Node extends string = string, Payload = any> {
  readonly "~send": true;
  readonly node: Node;
  readonly payload: Payload;
}

/** Where a router or a Command can go. */
export type Target = string | SendOf;

/**
 * The nodes that these targets start.
 *
 * @example
 * type Names = TargetNames<"a" | Send<"b">>; // "a" | "b"
 */
export type TargetNames<T> = T extends SendOf ? T["node"] : T & string;

/** The nodes to which a list holds several Sends. A list of unknown length counts only if it has one target. */
export type RepeatedTargets<List, Seen = never, Found = never> = List extends readonly [infer Head, ...infer Rest]
  ? Head extends SendOf
    ? RepeatedTargets<Rest, Seen | Head["node"], Found | Extract<SingleTarget<Head>, Seen>>
    : RepeatedTargets<Rest, Seen, Found>
  : List extends readonly []
    ? Found
    : List extends readonly (infer Item)[]
      ? Found | SingleTarget<Extract<Item, SendOf>>
      : Found;

type SingleTarget<Sent extends SendOf> = true extends IsUnion<Sent["node"]> ? never : Sent["node"];

/** What a Command carries for the compiler. */
export interface CommandTypes<Goto = string, Update = unknown, Details extends AnyDetails = AnyDetails> {
  goto: Goto;
  update: Update;
  details: Details;
}

/** What any Command is to the compiler. */
export interface AnyCommand {
  readonly "~command": CommandTypes;
}

/**
 * Marks where a Command or a Send is expected. They read from it which names, keys and payloads the editor is to offer.
 * As a function, it has no keys of its own that could be offered in an update.
 */
export type Completions<Names, S, Payloads> = () => [Names, S, Payloads];

/** What the editor offers in a Send to this node: the node's payload, or else the state. */
export type PayloadContext<Node, S, Payloads> = OrElse<
  Get<Extract<Payloads, { node: Node }>, "payload">,
  [S] extends [never] ? never : Partial<Get<S, "read">>
>;

/** What `Command<Goto, Update>` has no place for. `keys` keeps tsc from folding a branch with an extra key into one without. */
export interface CommandDetails<Scope, Targets, Many, Keys, Resume> {
  scope: Scope;
  targets: Targets;
  many: Many;
  keys: Keys;
  resume: Resume;
}

/** Any {@link CommandDetails}. */
export type AnyDetails = CommandDetails<unknown, unknown, unknown, unknown, unknown>;

/** The details that an annotation leaves: it hides the Sends and the answer. */
export type AnnotatedDetails<Update, Scope> = CommandDetails<
  Scope,
  unknown,
  unknown,
  unknown extends Update ? string : KeysOf<Update>,
  unknown
>;

/** The bound of a Command's update. It keeps literals. */
export type CommandUpdate = { [key: string]: Literal } | [string, Literal][] | object | undefined;

/** Turns `[key, value]` pairs into an object, so that both forms of update are judged alike. */
export type AsObject<Update> = Update extends readonly (infer Pair extends readonly [string, unknown])[]
  ? number extends Update["length"]
    ? { [P in Pair as P[0]]?: P[1] }
    : { [P in Pair as P[0]]: P[1] }
  : Update;

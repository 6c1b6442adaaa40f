import type { Get } from "../util/unions.js";

// Each call on the builder adds facts to one union, which `compile` judges once. A fact's arguments must be plain
// types: with an alias among them it stays lazy, and is instantiated again at every later call.

/**
 * A node and what it writes: one member of `Update` for each way in which it returns.
 *
 * @example
 * type Facts = Writes<"count", { total: number }> | Edge<typeof START, "count">;
 */
export interface Writes<Node, Update> {
  kind: "writes";
  node: Node;
  update: Update;
}

/** A {@link Writes} whose arguments have been worked out. */
export type WritesFact<Node, Update> = [Node] extends [unknown] ? Writes<Node, Update> : never;

/** An edge that is always taken. */
export interface Edge<From, To> {
  kind: "edge";
  from: From;
  to: To;
}

/** A way that may be taken. A `"link"` is an edge of which only so much is known, and is not among the routes. */
export interface Route<Kind, From, To> {
  kind: Kind;
  from: From;
  to: To;
}

/** The kinds of {@link Route} that a run decides on. */
export type RouteKind = "branch" | "goto" | "send";

/** An edge that waits for all of `From`. */
export interface JoinEdge<From, To> {
  kind: "join";
  from: From;
  to: To;
}

/** A way out of `From` whose target is only known as `string`. The proofs that depend on it step aside. */
export interface UnknownRoute<Kind, From> {
  kind: "opaque";
  of: Kind;
  source: From;
}

/** A name or a Send whose node had not been added yet. */
export interface ForwardReference<From, Target> {
  kind: "pending";
  source: From;
  target: Target;
}

/** Whenever `From` goes to `To`, `Key` comes along: in the Command's update, or in the Send's payload. */
export interface WritesOnRoute<From, To, Key> {
  kind: "carries";
  from: From;
  to: To;
  key: Key;
}

/** `From` sends to `To` several times at once. */
export interface FanOut<From, To> {
  kind: "fan";
  source: From;
  target: To;
}

/** A Send from `From` to `To` leaves `Key` out of the state that it carries. */
export interface OmitsKey<From, To, Key> {
  kind: "omits";
  source: From;
  target: To;
  key: Key;
}

/** A call was refused. What it would have added is unknown, so `compile` reports nothing more. */
export interface InvalidCall {
  kind: "invalid";
}

/** A node reads a key as present. */
export interface Needs<Node, Key> {
  kind: "needs";
  node: Node;
  key: Key;
}

/** A node runs only when nothing else can. */
export interface Deferred<Node> {
  kind: "deferred";
  node: Node;
}

/** Only a Send with this payload starts a node. `Rank` counts such nodes. */
export interface PayloadNode<Node, Payload, Rank = number> {
  node: Node;
  payload: Payload;
  rank: Rank;
}

/** Any {@link PayloadNode}. */
export type AnyPayloadNode = PayloadNode<string, unknown>;

/** A node pauses. At a breakpoint there is neither a question nor an answer. */
export interface Asks<Node, Question, Answer> {
  kind: "asks";
  node: Node;
  question: Question;
  answer: Answer;
}

/** What a node's `input` option gives it and takes, and what its `answer` option gives it. `never` stands for no `input`. */
export interface Parses<Node, Payload, PayloadIn, Answer> {
  kind: "parses";
  node: Node;
  payload: Payload;
  payloadIn: PayloadIn;
  answer: Answer;
}

/** A node waits. If it is a subgraph, this is the mail that it receives, and the same as it is delivered. */
export interface Waits<Node, Received = never, Delivered = never> {
  kind: "waits";
  node: Node;
  output: Received;
  input: Delivered;
}

/** A node returns this Command for the parent graph. */
export interface ParentCommand<Command> {
  kind: "upward";
  command: Command;
}

/** A node is this graph. */
export interface Subgraph<Graph> {
  kind: "child";
  graph: Graph;
}

/** In the facts, a node's `onError` counts as a node of its own, under this name. */
export type HandlerName<Node extends string> = `${Node} (onError)`;

/** The node behind a name in the facts. */
export type NodeName<Name> = Name extends HandlerName<infer Node> ? Node : Name;

/** The name under which the `onError` of `setNodeDefaults` counts. */
export type DefaultHandlerOwner = "any node";

/** The facts of one kind. It looks at each only if there are any. */
export type FactsOfKind<Facts, Kind> = Kind extends Get<Facts, "kind"> ? FilterByKind<Facts, Kind> : never;

type FilterByKind<Facts, Kind> = Facts extends { kind: Kind } ? Facts : never;

import type { Literal } from "../../types/util/literal.js";

/**
 * Starts a node as a task of its own, with a payload in place of the state. Return a list of them to fan out.
 *
 * @example
 * builder.addConditionalEdges(START, (s) => s.urls.map((url) => new Send("read", { url })));
 */
// biome-ignore lint/suspicious/noExplicitAny: a bare `Send` annotation hides its payload, and must fit every node
export class Send<const Node extends string = string, const Payload extends Literal = any> {
  /** For the compiler only. */
  declare readonly "~send": true;

  constructor(
    /** The node to start. */
    readonly node: Node,
    /** What that node receives. */
    readonly payload: Payload,
  ) {}
}

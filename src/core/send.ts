import type { Literal } from "../../types/util/literal.js";
import { brand } from "./brand.js";
import { checkOption } from "./errors.js";
import { checkKeys } from "./suggest.js";

/** The third argument of `new Send`. */
export interface SendOptions {
  /** Names the piece of work, so that it stays the same task when an edit of the state changes its payload. */
  readonly key?: string | undefined;
}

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
  /** What an edit of the state knows it by, in place of its payload. */
  readonly key: string | undefined;

  constructor(
    /** The node to start. */
    readonly node: Node,
    /** What that node receives. */
    readonly payload: Payload,
    options?: SendOptions,
  ) {
    if (options) checkKeys("A Send", options, ["key"]);
    this.key = options?.key;
    checkOption("A Send's key", this.key, typeof this.key === "string", "a string");
  }
}
brand(Send, "Send");

import type { Completions, PayloadContext } from "../../types/api/command.js";
import type { AlsoInferred } from "../../types/util/inference.js";
import type { Literal } from "../../types/util/literal.js";
import type { SuggestedName } from "../../types/util/names.js";
import { brand } from "./brand.js";
import { checkOption } from "./errors.js";
import { checkKeys } from "./suggest.js";

/** The third argument of `new Send`. */
export interface SendOptions {
  /** Names the piece of work, so that it stays the same task when an edit of the state changes its payload. */
  readonly key?: string | undefined;
}

/**
 * Starts a node as a task of its own, with a payload in place of the state.
 *
 * @typeParam Node - the node that it starts
 * @typeParam Payload - what that node receives
 */
// biome-ignore lint/suspicious/noExplicitAny: a bare `Send` annotation hides its payload, and must fit every node
export interface Send<Node extends string = string, Payload extends Literal = any> {
  /** For the compiler only. */
  readonly "~send": true;
  /** The node to start. */
  readonly node: Node;
  /** What that node receives. */
  readonly payload: Payload;
  /** What an edit of the state knows it by, in place of its payload. */
  readonly key: string | undefined;
}

/**
 * The type of the `Send` class. `Completions` in its result infers, from the type that is expected, which names and
 * payloads the editor is to offer. It stays there while the name is being typed, which takes the names through a `map`.
 */
export interface SendConstructor {
  new <
    const Node extends string = "",
    // biome-ignore lint/suspicious/noExplicitAny: as above
    const Payload extends Literal = any,
    Names = never,
    S = never,
    Payloads = never,
  >(
    node: AlsoInferred<SuggestedName<NoInfer<Names>>, Node>,
    payload: Payload | NoInfer<PayloadContext<Node, S, Payloads>>,
    options?: SendOptions,
  ): Send<Node, Payload> & ([Node] extends [""] ? Completions<Names, S, Payloads> : unknown);
  readonly prototype: Send;
}

/**
 * Starts a node as a task of its own, with a payload in place of the state. Return a list of them to fan out.
 *
 * @example
 * builder.addConditionalEdges(START, (s) => s.urls.map((url) => new Send("read", { url })));
 */
export const Send = class Send {
  readonly key: string | undefined;

  constructor(
    readonly node: string,
    readonly payload: unknown,
    options?: SendOptions,
  ) {
    if (options) checkKeys("A Send", options, ["key"]);
    this.key = options?.key;
    checkOption("A Send's key", this.key, typeof this.key === "string", "a string");
  }
} as unknown as SendConstructor;
brand(Send, "Send");

// A function reads its arguments when it is called, so code may change them afterwards:
//
//     sending.push(send(batch));
//     batch.length = 0;
//
// A call that cannot start at once would then see what it was not given. So its input is noted, and checked once the
// calling code has yielded. A part that has changed by then is replaced with a copy of what it was.
import { type Fields, isConstant, isContainer, mutableCopy } from "../../core/freeze.js";
import { isSameJson, type Json } from "../../core/json.js";
import type { Call } from "../../engine/ports.js";
import type { EncodingHints } from "../codec/encode.js";
import type { ValueCodec } from "../codec/value-codec.js";

/** Keeps the inputs of one attempt's late calls as they were given. */
export class LateInputs {
  private noted: { readonly input: Fields; readonly key: string; readonly tree: Json }[] | undefined;

  constructor(private readonly codec: ValueCodec) {}

  /** Precedes each call, so that the check comes before any task's next step, which may change what tasks share. */
  scheduleCheck(): void {
    if (this.noted) return;
    this.noted = [];
    void Promise.resolve().then(() => this.restoreChanged());
  }

  /** Notes the parts of a call's input that can change. The list or object that holds them is the call's own. */
  add({ input, program }: Call<unknown>): void {
    if (isConstant(input) || !isContainer(input)) return;
    for (const [key, part] of Object.entries(input)) {
      if (isConstant(part) || program?.keys.get(key)?.kind === "untracked") continue;
      const tree = this.encode(part);
      if (tree !== undefined) this.noted?.push({ input, key, tree });
    }
  }

  private restoreChanged(): void {
    const [noted = [], batch] = [this.noted, new Map()];
    this.noted = undefined;
    for (const { input, key, tree } of noted)
      if (!isSameJson(this.encode(input[key], { before: tree, batch }), tree))
        input[key] = mutableCopy(this.codec.decode(tree));
  }

  /** A call with a key may be given what cannot be stored, such as a client. That is passed on as it is. */
  private encode(part: unknown, hints?: EncodingHints): Json | undefined {
    try {
      return this.codec.encode(part, "an input", hints);
    } catch {
      return undefined;
    }
  }
}

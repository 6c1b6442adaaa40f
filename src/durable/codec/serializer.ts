import { Command } from "../../core/command.js";
import { GraphError, getMessage } from "../../core/errors.js";
import { Overwrite } from "../../core/overwrite.js";
import { isInstance } from "../../core/realm.js";
import { Send } from "../../core/send.js";
import type { ClassCodec } from "./class-codec.js";
import { decode } from "./decode.js";
import { encode } from "./encode.js";
import { createErrorCodec, type ErrorClass } from "./errors.js";

/** Carries an object whose constructor only sets its public fields. */
function createFieldsCodec(name: string, type: abstract new (...args: never) => object): ClassCodec<object, object> {
  return {
    name: `stepgraph.${name}`,
    test: (value) => value instanceof type,
    encode: (instance) => ({ ...instance }),
    decode: (fields) => Object.assign(Object.create(type.prototype), fields),
  };
}

/** Turns values into lines of text for another process, and back: all that a checkpointer stores, and also commands and errors. */
export class Serializer {
  private readonly codecs: readonly ClassCodec[];

  constructor(codecs: readonly ClassCodec[] = [], errors: readonly ErrorClass[] = []) {
    const all = [
      ...codecs,
      createFieldsCodec("Command", Command),
      createFieldsCodec("Send", Send),
      createFieldsCodec("Overwrite", Overwrite),
    ];
    this.codecs = [...all, createErrorCodec(all, new Map(errors.map((type) => [type.name, type])))];
  }

  /** `name` starts the path in an error. */
  encode(value: unknown, name: string): string {
    return JSON.stringify(encode(value, name, this.codecs));
  }

  decode<T>(text: string): T {
    try {
      return decode(JSON.parse(text), this.codecs) as T;
    } catch (error) {
      const cause = (isInstance(error, Error) && error.cause) || error;
      const fix = "Give remoteGraph and every worker's checkpointer the same codecs.";
      const problem = `A value from another process cannot be read: ${getMessage(cause)}.`;
      throw new GraphError("INVALID_OPTION", `${problem} ${fix}`, { cause });
    }
  }
}

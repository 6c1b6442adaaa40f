import { getMessage } from "../../core/errors.js";
import type { Json } from "../../core/json.js";
import { isInstance } from "../../core/realm.js";
import type { ClassCodec } from "./class-codec.js";
import { decode } from "./decode.js";
import { Digester } from "./digest.js";
import { type EncodingHints, encode } from "./encode.js";
import { createErrorCodec, type ErrorClass } from "./errors.js";

/** The classes of the errors that this process has stored, by who threw them and their name. */
const seenErrorClasses = new Map<string, WeakRef<ErrorClass>>();

const ERROR_AS_TEXT: ClassCodec<Error, string> = {
  name: "stepgraph.ErrorText",
  test: (value) => isInstance(value, Error),
  encode: ({ name, message }) => `${name}: ${message}`,
  decode: (text) => new Error(text),
};

/** Turns the values of one thread into JSON and back, with its checkpointer's codecs. */
export class ValueCodec {
  #digester: Digester | undefined;

  constructor(
    readonly threadId: string,
    private readonly codecs: readonly ClassCodec[],
    private readonly errorClasses: readonly ErrorClass[],
  ) {}

  /** One for all the tasks of a run, so that a text which they share is hashed once. */
  get digester(): Digester {
    this.#digester ??= new Digester();
    return this.#digester;
  }

  /** `name` starts the path in an error. */
  encode(value: unknown, name: string, hints?: EncodingHints): Json {
    return encode(value, name, this.codecs, hints);
  }

  /** What a call is known by. An error counts by its name and message, since its stack differs from replay to replay. */
  encodeInput(input: unknown, name: string): Json {
    try {
      return this.encode(input, name);
    } catch {
      return encode(input, name, [...this.codecs, ERROR_AS_TEXT]);
    }
  }

  /** Values that are given the same `shared` map share the objects that their trees share. */
  decode(json: Json, shared?: Map<object, unknown>): unknown {
    return decode(json, this.codecs, this.threadId, shared);
  }

  /** Whether two values would be stored alike. */
  isSame(a: unknown, b: unknown): boolean {
    const { digester } = this;
    return a === b || digester.digest(this.encode(a, "a value")) === digester.digest(this.encode(b, "a value"));
  }

  /** Anything that `thrower` threw. What is no error and cannot be stored is kept as its text. */
  encodeThrown(thrown: unknown, thrower: string): Json {
    try {
      return encode(thrown, "the error", this.addErrorCodec(thrower));
    } catch {
      return getMessage(thrown);
    }
  }

  decodeThrown(json: Json, thrower: string): unknown {
    return decode(json, this.addErrorCodec(thrower), this.threadId);
  }

  private addErrorCodec(thrower: string): ClassCodec[] {
    const get = (name: string): ErrorClass | undefined =>
      this.errorClasses.find((type) => type.name === name) ?? seenErrorClasses.get(`${thrower} ${name}`)?.deref();
    const note = (type: ErrorClass): void => void seenErrorClasses.set(`${thrower} ${type.name}`, new WeakRef(type));
    return [...this.codecs, createErrorCodec(this.codecs, { get, note })];
  }
}

import type { StoredError } from "../../types/api/results.js";
import {
  AbortError,
  EmptyChannelError,
  EmptyInputError,
  GraphError,
  GraphRecursionError,
  InvalidUpdateError,
  NodeError,
  TimeoutError,
} from "../core/errors.js";
import type { ClassCodec } from "../durable/codec/class-codec.js";
import { decode } from "../durable/codec/decode.js";
import { encode } from "../durable/codec/encode.js";

/** A class of errors. */
export type ErrorClass = abstract new (...args: never) => Error;

/** The names of its classes, nearest first, and each field as JSON. */
type EncodedError = [lineage: string[], fields: [key: string, json: string][]];

// Named in so many words, since a minifier or a bundler may rename a class on one side only.
const KNOWN: Record<string, ErrorClass> = {
  Error,
  AggregateError,
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
  "stepgraph.AbortError": AbortError,
  "stepgraph.EmptyChannelError": EmptyChannelError,
  "stepgraph.EmptyInputError": EmptyInputError,
  "stepgraph.GraphError": GraphError,
  "stepgraph.GraphRecursionError": GraphRecursionError,
  "stepgraph.InvalidUpdateError": InvalidUpdateError,
  "stepgraph.NodeError": NodeError,
  "stepgraph.TimeoutError": TimeoutError,
};
const HIDDEN = ["message", "stack", "cause", "errors"];

/** What the errors that came from elsewhere were there, so that a worker can pass on a class that it does not know. */
const lineages = new WeakMap<Error, string[]>();

/**
 * Carries any error, as the nearest of its classes that the receiver knows. A field that cannot be encoded, such as a
 * socket or a way back to the error itself, stays behind: it must not keep the error from being reported.
 */
export function createErrorCodec(others: readonly ClassCodec[], classes: readonly ErrorClass[]): ClassCodec {
  const known = new Map([...classes.map((type) => [type.name, type] as const), ...Object.entries(KNOWN)]);
  const underWay = new Set<Error>();
  const codec: ClassCodec<Error, EncodedError> = {
    name: "stepgraph.Error",
    test: (value) => value instanceof Error,
    encode(error) {
      if (underWay.has(error)) throw new Error("it leads back to itself");
      underWay.add(error);
      const keys = new Set(["name", "code", ...HIDDEN, ...Object.keys(error)].filter((key) => key in error));
      const fields = [...keys].flatMap((key) => encodeField(error, key, codecs));
      underWay.delete(error);
      return [lineages.get(error) ?? listClassNames(error), fields];
    },
    decode([lineage, fields]) {
      const type = known.get(lineage.find((name) => known.has(name)) ?? "Error");
      const error: Error = Reflect.construct(Error, [], type);
      for (const [key, json] of fields) {
        const [value, enumerable] = [decode(JSON.parse(json), codecs), !HIDDEN.includes(key)];
        Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
      }
      lineages.set(error, lineage);
      return error;
    },
  };
  const codecs = [...others, codec];
  return codec;
}

function encodeField(error: Error, key: string, codecs: readonly ClassCodec[]): EncodedError[1] {
  try {
    return [[key, JSON.stringify(encode(Reflect.get(error, key), key, codecs))]];
  } catch {
    return [];
  }
}

function listClassNames(error: object): string[] {
  const prototype = Object.getPrototypeOf(error);
  if (!prototype) return [];
  const name = Object.keys(KNOWN).find((key) => KNOWN[key]!.prototype === prototype);
  return [name ?? prototype.constructor.name, ...listClassNames(prototype)];
}

/** An error that was made again from what its thread keeps of it. The run has ended with it, whatever its code. */
export const restoredErrors = new WeakSet<object>();

/** Makes a run's error again, without its cause, which is not stored. */
export function restoreError({ message, ...fields }: StoredError): Error {
  const error = Object.assign(
    Reflect.construct(Error, [message], KNOWN[`stepgraph.${fields.name}`] ?? GraphError),
    fields,
  );
  restoredErrors.add(error);
  return error;
}

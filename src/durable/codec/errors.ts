import type { StoredError } from "../../../types/api/results.js";
import * as errors from "../../core/errors.js";
import { mutableCopy } from "../../core/freeze.js";
import { isInstance } from "../../core/realm.js";
import { share } from "../../core/shared.js";
import type { ClassCodec } from "./class-codec.js";
import { decode } from "./decode.js";
import { encode } from "./encode.js";

/** A class of errors. */
export type ErrorClass = abstract new (...args: never) => Error;

/** The user's own classes of errors, by name. */
export interface ErrorClasses {
  get(name: string): ErrorClass | undefined;
  /** Is told of each class of which an error is encoded. */
  note?(type: ErrorClass): void;
}

/** The names of its classes, nearest first, and each field as JSON. */
type EncodedError = [lineage: string[], fields: [key: string, json: string, isHidden?: true][]];

// Named in so many words, since a minifier or a bundler may rename a class on one side only.
const KNOWN = new Map<string, ErrorClass>([
  ...Object.entries({
    Error,
    AggregateError,
    EvalError,
    RangeError,
    ReferenceError,
    SyntaxError,
    TypeError,
    URIError,
    DOMException,
  }),
  ["stepgraph.AbortError", errors.AbortError],
  ["stepgraph.EmptyChannelError", errors.EmptyChannelError],
  ["stepgraph.EmptyInputError", errors.EmptyInputError],
  ["stepgraph.GraphError", errors.GraphError],
  ["stepgraph.GraphRecursionError", errors.GraphRecursionError],
  ["stepgraph.InvalidUpdateError", errors.InvalidUpdateError],
  ["stepgraph.NodeError", errors.NodeError],
  ["stepgraph.TimeoutError", errors.TimeoutError],
]);
const HIDDEN = ["message", "stack", "cause", "errors"];
/** Where HTTP clients keep what was sent, which may hold credentials. */
const SENT = ["config", "request", "options"];

/** The classes of each decoded error whose own class was not known, so that it can be passed on as what it was. */
const lostLineages = /* @__PURE__ */ share("lostLineages", () => new WeakMap<object, string[]>());

/** The name of the class that a decoded error had, if it is of another one now. */
export function findLostClass(error: unknown): string | undefined {
  return lostLineages.get(Object(error))?.[0];
}

/**
 * Carries any error, as the nearest of its classes that the reader knows. A field that cannot be encoded, such as a
 * socket or a way back to the error itself, stays behind: it must not keep the error from being reported.
 */
export function createErrorCodec(others: readonly ClassCodec[], classes: ErrorClasses): ClassCodec {
  const underWay = new Set<Error>();
  const find = (name: string): ErrorClass | undefined => KNOWN.get(name) ?? classes.get(name);
  const codec: ClassCodec<Error, EncodedError> = {
    name: "stepgraph.Error",
    test: (value) => isInstance(value, Error),
    encode(error) {
      if (underWay.has(error)) throw new Error("it leads back to itself");
      underWay.add(error);
      const prototypes = listPrototypes(error);
      const keys = new Set([
        "name",
        "code",
        ...HIDDEN,
        ...Object.getOwnPropertyNames(error),
        ...prototypes.flatMap(listGetters),
      ]);
      const fields = [...keys].filter((key) => key in error).flatMap((key) => encodeField(error, key, codecs));
      underWay.delete(error);
      for (const { constructor: type } of prototypes) classes.note?.(type);
      return [lostLineages.get(error) ?? prototypes.map(({ constructor: type }) => nameClass(type)), fields];
    },
    decode([lineage, fields]) {
      const error: Error = Reflect.construct(Error, [], lineage.map(find).find(Boolean) ?? Error);
      for (const [key, json, isHidden] of fields) {
        const [value, enumerable] = [mutableCopy(decode(JSON.parse(json), codecs)), !isHidden && !HIDDEN.includes(key)];
        if (key === "name" && isInherited(error, value)) continue;
        Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
      }
      if (!find(lineage[0] ?? "Error")) lostLineages.set(error, lineage);
      return error;
    },
  };
  const codecs = [...others, codec];
  return codec;
}

/** What a snapshot shows of an error. */
export function summarizeError(error: unknown): Readonly<Pick<StoredError, keyof StoredError>> {
  const { name, code } = error instanceof errors.GraphError ? error : { name: "Error", code: "NODE_FAILED" };
  const place = error instanceof errors.NodeError && { node: error.node, path: error.path };
  return { name, code, message: errors.getMessage(error), ...place };
}

/** Makes a run's error again from its summary, which leaves out its cause. */
export function reviveError({ message, ...fields }: StoredError): Error {
  const type = KNOWN.get(`stepgraph.${fields.name}`) ?? errors.GraphError;
  return Object.assign(Reflect.construct(Error, [message], type), fields);
}

function encodeField(error: Error, key: string, codecs: readonly ClassCodec[]): EncodedError[1] {
  const json = tryEncode(() => Reflect.get(error, key), codecs) ?? encodeMembers(error, key, codecs);
  if (json === undefined) return [];
  const isHidden = Object.getOwnPropertyDescriptor(error, key)?.enumerable === false && !HIDDEN.includes(key);
  return [isHidden ? [key, json, true] : [key, json]];
}

/** A response holds its socket, and code still reads its status. So the members that can be encoded are kept. */
function encodeMembers(error: Error, key: string, codecs: readonly ClassCodec[]): string | undefined {
  const keep = (): object => {
    const value = Reflect.get(error, key);
    if (typeof value !== "object" || isInstance(value, Error) || SENT.includes(key)) throw new Error("it is left out");
    const isKept = (name: string): boolean => !SENT.includes(name) && !!tryEncode(() => value[name], codecs);
    const names = [...Object.keys(value), ...listPrototypes(value).flatMap(listGetters)];
    return Object.fromEntries(names.filter(isKept).map((name) => [name, value[name]]));
  };
  return tryEncode(keep, codecs);
}

function tryEncode(read: () => unknown, codecs: readonly ClassCodec[]): string | undefined {
  try {
    return JSON.stringify(encode(read(), "a field", codecs));
  } catch {
    return undefined;
  }
}

function isInherited(error: Error, name: unknown): boolean {
  return !(error instanceof DOMException) && error.name === name;
}

/** All but the last, which is the `Object.prototype` of some realm. */
function listPrototypes(object: object): { constructor: ErrorClass }[] {
  const prototype = Object.getPrototypeOf(object);
  return prototype && Object.getPrototypeOf(prototype) ? [prototype, ...listPrototypes(prototype)] : [];
}

/** A getter may read a private field, which the decoded error lacks. */
function listGetters(prototype: object): string[] {
  return Object.entries(Object.getOwnPropertyDescriptors(prototype)).flatMap(([key, { get }]) => (get ? [key] : []));
}

/** The library's classes have their brands as names, by which those of another copy are known too. */
function nameClass(type: ErrorClass): string {
  const [name] =
    [...KNOWN].find(([name, known]) => known === type || Object.hasOwn(type.prototype, Symbol.for(name))) ?? [];
  return name ?? type.name;
}

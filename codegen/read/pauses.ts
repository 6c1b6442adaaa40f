import type { ts } from "ts-morph";
import { isStepgraphFile } from "../project/library.js";
import { findCalleeName } from "./calls.js";
import { readOptions } from "./entries.js";
import { listArguments } from "./origins.js";
import { hasBody } from "./syntax.js";
import type { Value } from "./value.js";

/** A call of `interrupt`, `sleep` or `receive`. */
export interface Pause {
  readonly name: string;
  /** The types of these two options, where they are given. */
  readonly deadline: ts.Type | undefined;
  readonly otherwise: ts.Type | undefined;
}

/** The pause that a call is, if any. Many projects have a `sleep` of their own, which is a timer and pauses nothing. */
export function readPause(call: Value<ts.CallExpression>): Pause | undefined {
  const name = findCalleeName(call);
  if (name !== "interrupt" && name !== "sleep" && name !== "receive") return undefined;
  const declaration = call.checker.getResolvedSignature(call.node)?.declaration;
  const isOurs = declaration
    ? isStepgraphFile(declaration.getSourceFile().fileName) && (name === "interrupt" || !hasBody(declaration))
    : name === "interrupt";
  if (!isOurs) return undefined;
  const options = readOptions(listArguments(call)[1]);
  return { name, deadline: options.get("deadline")?.type, otherwise: options.get("otherwise")?.type };
}

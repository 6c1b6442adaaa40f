import type { StandardSchemaV1 } from "@standard-schema/spec";
import { GraphError, getMessage } from "../../core/errors.js";
import type { JsonPath } from "../../core/json.js";
import type { Schema } from "../../core/schema.js";
import type { FieldProblem, RefusalView } from "../protocol.js";
import { formatCause } from "./format-error.js";

/** A request of the page that is turned down, with what the page needs to say why. */
export class Refusal extends Error {
  constructor(readonly view: RefusalView) {
    super(view.message);
  }
}

/** What the page is told of an error. */
export function toRefusalView(error: unknown): RefusalView {
  if (error instanceof Refusal) return error.view;
  if (error instanceof GraphError && error.code === "THREAD_BUSY")
    return { message: "A run is at work on this thread. Stop it, or wait until it ends.", isBusy: true };
  return { message: getMessage(error), stack: formatCause(error) };
}

/** All that a schema finds wrong with a value, which lies at `path`. */
export async function findProblems(
  schema: Schema | undefined,
  value: unknown,
  path: JsonPath,
): Promise<FieldProblem[]> {
  try {
    const { issues = [] } = (await schema?.["~standard"].validate(value)) ?? {};
    return Array.from(issues, (issue) => toProblem(issue, path));
  } catch (error) {
    return [{ path, message: getMessage(error) }];
  }
}

/** A schema's issue with a value that lies at `path`. */
export function toProblem({ message, path: inner = [] }: StandardSchemaV1.Issue, path: JsonPath): FieldProblem {
  const keys = Array.from(inner, (part) => (typeof part === "object" ? part.key : part));
  return { message, path: [...path, ...keys.map((key) => (typeof key === "number" ? key : String(key)))] };
}

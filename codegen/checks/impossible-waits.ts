import { ts } from "ts-morph";
import { createProblem, type Problem } from "../problem.js";
import { findCalls } from "../read/calls.js";
import { type Pause, readPause } from "../read/pauses.js";
import { findPropertyType, isVague, listMembers, toLiteral } from "../read/types.js";
import type { Value } from "../read/value.js";
import { findChildren, type Workflow } from "../read/workflows.js";

/** Where a workflow's options say that it is stored: by its `"own"` checkpointer, by its `"parent"`, or not at all. */
type Storage = "own" | "parent" | "none" | "unstated";

/** Finds the graphs and entrypoints that sleep, receive or set a deadline, but lack the checkpointer or the name for it. */
export function findImpossibleWaits(workflows: readonly Workflow[]): Problem[] {
  const problems = workflows.flatMap((workflow) => {
    const need = describeNeed(workflow);
    const wait = need && describeWait(workflow);
    return wait ? { workflow, problem: createProblem(workflow.at, "cannot-wait", `${wait}, so ${need}.`) } : [];
  });
  if (problems.length === 0) return [];
  // One that says nothing uses its parent's checkpointer, if it has a parent.
  const children = workflows.flatMap(({ parts }) => parts.flatMap(({ body }) => findChildren(body)));
  const nested = new Set(children.filter((child) => readStorage(child) === "unstated").map(({ at }) => at));
  return problems.filter(({ workflow }) => !nested.has(workflow.at)).map(({ problem }) => problem);
}

/** What would have to change for a workflow to wait, if anything. */
function describeNeed(workflow: Workflow): string | undefined {
  const storage = readStorage(workflow);
  const hasName = listOptionTypes(workflow, "name").length > 0;
  if (storage === "own") return hasName ? undefined : "the graph needs a name beside its checkpointer";
  if (storage === "none") return 'the graph\'s checkpointer cannot be "none"';
  if (storage === "parent") return undefined;
  return `the graph needs a checkpointer${hasName ? "" : " and a name"}. If it runs within another graph, say checkpointer: "inherit"`;
}

function describeWait({ parts }: Workflow): string | undefined {
  const seen = new Set<ts.Node>();
  for (const { label, body } of parts) {
    const name = findWait(body, seen)?.name;
    if (name) return `${label} calls ${name === "interrupt" ? "interrupt with a deadline" : name}`;
  }
  return undefined;
}

/** The first wait in some code, or in the workflows that it runs on its own thread. A plain question is none. */
function findWait(body: Value, seen: Set<ts.Node>): Pause | undefined {
  const pauses = findCalls(body).flatMap((call) => readPause(call) ?? []);
  const own = pauses.find(({ name, deadline }) => name !== "interrupt" || listDefined(deadline).length > 0);
  if (own) return own;
  for (const child of findChildren(body)) {
    if (seen.has(child.at) || ["own", "none"].includes(readStorage(child))) continue;
    seen.add(child.at);
    for (const part of child.parts) {
      const wait = findWait(part.body, seen);
      if (wait) return wait;
    }
  }
  return undefined;
}

/** Options that tsc knows nothing of count as `"parent"`, of which nothing is asked. */
function readStorage(workflow: Workflow): Storage {
  const { options } = workflow;
  const types = listOptionTypes(workflow, "checkpointer");
  if (options && [options.type, ...types].some(isVague)) return "parent";
  if (!options || types.length === 0) return "unstated";
  if (types.some((type) => type.getProperty("~threads"))) return "own";
  return types.every((type) => toLiteral(options.checker, type) === "none") ? "none" : "parent";
}

function listOptionTypes({ options }: Workflow, key: string): ts.Type[] {
  if (!options) return [];
  return listMembers(options.type).flatMap((type) => listDefined(findPropertyType(options.checker, type, key)));
}

function listDefined(type: ts.Type | undefined): ts.Type[] {
  return listMembers(type).filter(({ flags }) => !(flags & ts.TypeFlags.Undefined));
}

import { END } from "../core/constants.js";
import { describeType, GraphError, quoteNames } from "../core/errors.js";
import { deepFreeze, isPlainObject } from "../core/freeze.js";
import { isPromise } from "../core/promise.js";
import { omitUnchecked, parse } from "../core/schema.js";
import { Send } from "../core/send.js";
import { suggestName } from "../core/suggest.js";
import { notANode, takesPayload } from "../core/wording.js";
import type { Node, Program, Router } from "./program.js";
import { type Cause, type Effects, ROUTER, Task } from "./task.js";
import { fillLater } from "./writes.js";

/** Checks what a router returned, and adds the tasks that it asks for. */
export function addRouted(
  effects: Effects,
  program: Program,
  from: Node,
  { map, targets }: Router,
  result: unknown,
): void {
  for (const item of Array.isArray(result) ? result : [result]) {
    let target = item;
    if (map && (typeof item === "string" || typeof item === "boolean" || typeof item === "number")) {
      target = map.get(String(item)) ?? (item === END ? END : undefined);
      if (target === undefined)
        throw refusal(`${from.who} routes to '${item}', which its path map misses. It has ${quoteNames(map.keys())}.`);
    }
    addTarget(effects, program, from.who, target, ROUTER, targets);
  }
}

/** Checks one name or `Send`, and adds the task that it asks for. */
export function addTarget(
  effects: Effects,
  program: Program,
  who: string,
  target: unknown,
  by: Cause,
  declared?: ReadonlySet<string>,
): void {
  const sent = target instanceof Send;
  const name = sent ? target.node : target;
  if (typeof name !== "string") {
    const fix =
      typeof name === "boolean" ? "A boolean needs a path map." : "Give a node's name, a Send, or END to stop.";
    throw refusal(`${who} goes to ${describeType(name)}. ${fix}`);
  }
  const node = program.nodes.get(name);
  if (!node && (sent || name !== END))
    throw refusal(`${notANode(going(who, sent), name)}.${suggestName(name, program.nodes.keys())}`);
  if (declared && !declared.has(name)) {
    throw refusal(
      `${going(who, sent)} '${name}', which is not among its declared targets: ${quoteNames(declared)}. Add it to its ends, path map or routes.`,
    );
  }
  if (!node) return;
  if (!sent && node.input) throw refusal(`${takesPayload(going(who, sent), name)}.`);
  effects.next.push(sent ? sentTask(effects, who, node, target.payload, by) : new Task(node, by));
}

function sentTask(effects: Effects, who: string, node: Node, payload: unknown, by: Cause): Task {
  const culprit = (): string => `${who} sends the wrong payload to '${node.name}'`;
  if (!node.input && !isPlainObject(payload)) {
    throw refusal(`${culprit()}: ${describeType(payload)}, where it reads the state. Give the node an input option.`);
  }
  const schema = omitUnchecked(node.input);
  const parsed = schema ? parse(schema, payload, "INVALID_ROUTE", culprit) : payload;
  const task = new Task(node, by, true, deepFreeze(parsed));
  if (schema && isPromise(parsed))
    fillLater(effects, parsed, (output) => Object.assign(task, { payload: deepFreeze(output) }));
  return task;
}

function going(who: string, sent: boolean): string {
  return `${who} ${sent ? "sends" : "goes"} to`;
}

function refusal(message: string): GraphError {
  return new GraphError("INVALID_ROUTE", message);
}

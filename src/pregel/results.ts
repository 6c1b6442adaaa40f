import { Command } from "../core/command.js";
import { GraphError } from "../core/errors.js";
import type { Fields } from "../core/freeze.js";
import type { MaybePromise } from "../core/promise.js";
import type { Attempt } from "./attempt.js";
import { call } from "./call.js";
import { addHandback } from "./handback.js";
import type { Node } from "./program.js";
import { HANDOFF } from "./replay.js";
import { addRouted, addTarget } from "./routes.js";
import { Run } from "./run.js";

import { COMMAND, Effects } from "./task.js";
import { addUpdate, whenParsed } from "./writes.js";

/** Turns what a node returned into checked effects. */
export function effectsOf(attempt: Attempt, result: unknown): MaybePromise<Effects> {
  const { run, node } = attempt.job;
  const effects = new Effects();
  // Handoffs apply in the order of their calls, whichever ended first.
  if (result === HANDOFF)
    for (const child of attempt.replay.handoffs.splice(0).sort((a, b) => a.order - b.order))
      addHandback(effects, child);
  else if (result instanceof Run) addHandback(effects, result);
  else if (Array.isArray(result)) for (const item of result) addResult(effects, run, node, item);
  else addResult(effects, run, node, result);
  return whenParsed(effects);
}

function addResult(effects: Effects, run: Run, node: Node, result: unknown): void {
  if (result === undefined || result === null) return;
  if (!(result instanceof Command)) return addUpdate(effects, run.state, node.who, result);
  if (result.resume !== undefined) {
    throw new GraphError(
      "INVALID_RESUME",
      `${node.who} returns a Command with resume, which only a run's input can have.`,
    );
  }
  if (result.graph === undefined) return addCommand(effects, run, node.who, result, node.ends);
  if (result.graph !== Command.PARENT || !run.nesting) {
    const why = run.nesting
      ? "the only graph that it can name is Command.PARENT"
      : "this graph has no parent (Command.PARENT)";
    throw new GraphError("INVALID_ROUTE", `${node.who} returns a Command for another graph, but ${why}.`);
  }
  const { parent, node: holder } = run.nesting;
  effects.upward ??= new Effects();
  addCommand(
    effects.upward,
    parent,
    `${node.who}, through Command.PARENT,`,
    result,
    parent.program.nodes.get(holder)?.parentEnds,
  );
}

/** Adds a Command's update and targets. */
export function addCommand(
  effects: Effects,
  run: Run,
  who: string,
  { update, goto }: Command,
  ends?: ReadonlySet<string>,
): void {
  if (update !== undefined && update !== null) addUpdate(effects, run.state, who, update);
  for (const target of goto) addTarget(effects, run.program, who, target, COMMAND, ends);
}

/** Asks the routers of an attempt's node, one after another, and adds where they go. */
export function route(attempt: Attempt, values: Readonly<Fields>, effects: Effects, first = 0): MaybePromise<Effects> {
  const { run, node } = attempt.job;
  const router = node.routers[first];
  if (!router) return whenParsed(effects);
  return call(attempt, router.action, values, (result) => {
    addRouted(effects, run.program, node, router, result);
    return route(attempt, values, effects, first + 1);
  });
}

/** What code reads: the values, and those that the run manages. */
export function withManaged({ program, remaining }: Run, values: Readonly<Fields>): Readonly<Fields> {
  if (program.managed.size === 0) return values;
  const all = { ...values };
  for (const [name, managed] of program.managed) all[name] = managed.read(remaining);
  return Object.freeze(all);
}

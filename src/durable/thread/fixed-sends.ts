// No router sends a Command's `Send` again, nor one from a node that ran several times in its step. So an edit reaches
// these through the fields that copy the state.
//
//     state { amount: 5000 }, payload { to: "ann", amount: 5000 }    edit { amount: 50 }    payload { to: "ann", amount: 50 }
import { groupBy } from "../../core/collections.js";
import { deepFreeze, type Fields, isPlainObject } from "../../core/freeze.js";
import { ROUTER, type Task } from "../../engine/frame.js";
import type { ValueCodec } from "../codec/value-codec.js";
import type { StateEdit } from "./reroute.js";

/** Gives the new values to those of these `Send`s that have not finished, and to the ones that finished tasks ask for. */
export function updateFixedSends(
  tasks: readonly Task[],
  values: Fields,
  edit: StateEdit,
  codec: ValueCodec,
  isRouteFixed: (task: Task) => boolean,
): Task[] {
  const changes = new Map<Task, Fields>();
  const fixed = tasks.filter((task) => task.send && (task.trigger !== ROUTER || isRouteFixed(task)));
  const siblings = groupBy(tasks, ({ node }) => node);
  for (const group of groupBy(fixed, ({ node }) => node).values()) {
    // A field that only some of a node's `Send`s have as the state did is an item's own.
    const isCopy = (name: string, old: unknown): boolean =>
      old !== undefined && group.every((task) => codec.isSame(readPayload(task)[name], old));
    const copies = [...edit.keys].filter(
      ({ name, kind }) => kind !== "untracked" && edit.previous.some((old) => isCopy(name, old[name])),
    );
    const change = Object.fromEntries(copies.map(({ name }) => [name, values[name]]));
    if (copies.length > 0) for (const task of group) changes.set(task, change);
  }
  return tasks.map((task) => {
    const { result, send } = task;
    const hasSiblings = (): boolean => siblings.get(task.node)?.length !== 1;
    if (result)
      return { ...task, result: { ...result, next: updateFixedSends(result.next, values, edit, codec, hasSiblings) } };
    const change = changes.get(task);
    return change
      ? { ...task, send: { key: send?.key, payload: deepFreeze({ ...readPayload(task), ...change }) } }
      : task;
  });
}

/** A task's payload, if that is an object. */
export function readPayload(task: Task | undefined): Fields {
  return isPlainObject(task?.send?.payload) ? task.send.payload : {};
}

import type { Interrupt } from "../../types/api/results.js";
import { GraphError, quoteNames } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { omitUnchecked, parse } from "../core/schema.js";
import type { JsonPath } from "../durable/codec/json.js";
import type { DocumentCursor } from "../durable/log/cursor.js";
import { type CallRecord, type Frame, OWN_GRAPH, type Question } from "./frame.js";
import type { Node, Program } from "./program.js";
import { ID_PREFIX } from "./replay.js";
import type { Decode } from "./restore.js";

/** A task or a call that waits, or has just been answered, with all such work within it. */
interface Waiter {
  readonly record: CallRecord;
  /** Where it lies within the frame. */
  readonly keys: JsonPath;
  /** The graph node that it belongs to, and the subgraph nodes above that. */
  readonly name: string;
  readonly path: readonly string[];
  /** Unknown within a graph that a node's code invoked. */
  readonly node: Node | undefined;
  readonly inner: readonly Waiter[];
}

function waitersOf(
  frame: Frame,
  program: Program | undefined,
  keys: JsonPath = [],
  path: readonly string[] = [],
): Waiter[] {
  const waiters: Waiter[] = [];
  frame.tasks?.forEach((task, index) => {
    if (task.state)
      waiters.push(waiter(task, [...keys, "tasks", index], task.node, program?.nodes.get(task.node), path));
  });
  return waiters;
}

function waiter(
  record: CallRecord,
  keys: JsonPath,
  name: string,
  node: Node | undefined,
  path: readonly string[],
): Waiter {
  const inner = record.graph
    ? waitersOf(
        record.graph,
        keys.at(-1) === OWN_GRAPH ? node?.subgraph : undefined,
        [...keys, "graph"],
        [...path, name],
      )
    : Object.entries(record.calls ?? {})
        .filter(([, call]) => call.state)
        .map(([key, call]) => waiter(call, [...keys, "calls", key], name, node, path));
  return { record, keys, name, path, node, inner };
}

function flattened(waiters: readonly Waiter[], state: CallRecord["state"], all: Waiter[] = []): Waiter[] {
  for (const one of waiters) if (one.record.state === state && all.push(one)) flattened(one.inner, state, all);
  return all;
}

function openIn({ record }: Waiter): Question[] {
  return (record.asked ?? []).filter(({ answer }) => answer === undefined);
}

/** The open questions of a frame, at any depth. */
export function interruptsOf(frame: Frame, decode: Decode): Interrupt[] {
  return flattened(waitersOf(frame, undefined), "paused").flatMap((one) =>
    openIn(one).map(({ id, value }) => ({ id, node: one.name, path: one.path, value: decode(value) })),
  );
}

/** Works out which open question each answer in a `resume` is for. */
export function answersIn(resume: unknown, frame: Frame, threadId: string | undefined): Map<string, unknown> {
  const ids = new Set(interruptsOf(frame, () => undefined).map(({ id }) => id));
  const refuse = (why: string): never => {
    throw new GraphError("INVALID_RESUME", `Cannot resume thread '${threadId}': ${why}.`);
  };
  if (ids.size === 0) refuse(`it has no open question${frame.status === "done" ? "" : ". Pass null to carry on"}`);
  if (
    isPlainObject(resume) &&
    Object.keys(resume).some((key) => key.startsWith(ID_PREFIX) && /\d/.test(key) && key.length > 24)
  ) {
    if (Object.values(resume).includes(undefined)) refuse("an answer is undefined. Leave its id out, or pass null");
    const unknown = Object.keys(resume).filter((id) => !ids.has(id));
    return unknown.length > 0
      ? refuse(`${quoteNames(unknown)} is no open interrupt. Open: ${quoteNames(ids)}`)
      : new Map(Object.entries(resume));
  }
  if (ids.size > 1)
    refuse(`${ids.size} questions are open, so pass resume: { [id]: answer }. Their ids: ${quoteNames(ids)}`);
  return new Map([[[...ids][0]!, resume]]);
}

/**
 * Hands out answers, and marks what is to run again: the work that got one, and the work that paused with no question.
 * With no answers, everything runs again, and asks anew.
 */
export function wake(slot: DocumentCursor<Frame>, answers?: ReadonlyMap<string, unknown>): void {
  const visit = (one: Waiter): void => {
    const open = flattened([one], "paused").flatMap(openIn);
    const answered = open.some(({ id }) => answers?.has(id));
    if (one.record.state !== "paused" || (answers && open.length > 0 && !answered)) return;
    const place = slot.at<CallRecord>(...one.keys);
    const deliver = (question: Question): Question =>
      answers?.has(question.id)
        ? { ...question, answer: slot.encode(answers.get(question.id), "the answer"), stage: "raw" }
        : question;
    place.put("asked", one.record.asked?.map(deliver));
    place.put("state", answered ? "answered" : undefined);
    one.inner.forEach(visit);
  };
  waitersOf(slot.read(), undefined).forEach(visit);
}

/** Parses the new answers whose nodes this graph knows. Those within a graph that a node invokes are left to that graph. */
export async function parseAnswers(slot: DocumentCursor<Frame>, program: Program): Promise<void> {
  const parsed: [JsonPath, Question[]][] = [];
  for (const { node, record, keys } of flattened(waitersOf(slot.read(), program), "answered")) {
    if (!node || !record.asked) continue;
    const [schema, asked] = [omitUnchecked(node.answer), [...record.asked]];
    for (const [index, question] of asked.entries()) {
      if (question.stage !== "raw") continue;
      const value =
        schema &&
        (await parse(
          schema,
          slot.decode(question.answer!),
          "INVALID_ANSWER",
          () => `${node.who} cannot take this answer`,
        ));
      asked[index] = { ...question, answer: schema ? slot.encode(value, "the answer") : question.answer, stage: "new" };
    }
    parsed.push([keys, asked]);
  }
  for (const [keys, asked] of parsed) slot.at<CallRecord>(...keys).put("asked", asked);
}

/** Takes back the answers that were not parsed, so that their questions are open again. */
export function reopen(slot: DocumentCursor<Frame>): void {
  for (const { record, keys } of flattened(waitersOf(slot.read(), undefined), "answered")) {
    const place = slot.at<CallRecord>(...keys);
    place.put(
      "asked",
      record.asked?.map(({ answer, stage, ...question }) =>
        stage === "raw" ? question : { ...question, answer, stage },
      ),
    );
    place.put("state", "paused");
  }
}

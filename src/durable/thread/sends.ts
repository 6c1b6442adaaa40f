// Works out what becomes of a router's pending `Send`s when an edit makes it send others. A `Send` is known by its key,
// or else by its payload. Work that has been done for one payload never passes for another's, unless the caller says so.
import type { EditOptions } from "../../../types/api/run-options.js";
import type { State } from "../../channels/state.js";
import { groupBy } from "../../core/collections.js";
import { GraphError } from "../../core/errors.js";
import { isPlainObject } from "../../core/freeze.js";
import type { Task } from "../../engine/frame.js";
import { Digester } from "../codec/digest.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { getWork } from "../format/decode-frame.js";
import { FrameEncoder } from "../format/encode-frame.js";
import { locateRoot } from "../format/visit.js";
import { hasProgress, isOpen, isUntaken } from "../replay/questions.js";
import type { EditContext } from "./subgraph-edit.js";

/** An edit, and what its caller wants done with `Send`s that have finished. */
export interface SendContext extends EditContext {
  readonly finishedSends?: EditOptions["finishedSends"];
}

/** The new `Send`s, each replaced by the old task that does the same piece of work, and the finished ones that stay. */
export function matchSends(
  context: SendContext,
  old: readonly Task[],
  fresh: readonly Task[],
  before: State,
  after: State,
): Task[] {
  const { run, codec, finishedSends } = context;
  const [encoder, digester] = [new FrameEncoder(run, codec), new Digester()];
  const digest = ({ node }: Task, payload: unknown): string =>
    `${node.name} ${digester.digest(encoder.encodePayload(node, payload))}`;
  const pairs = new Map<Task, { readonly earlier: Task; readonly bond: "same" | "changed" | "replaced" }>();
  const unpaired = new Set(old);
  const pairBy = (
    bond: "same" | "changed" | "replaced",
    identify: (task: Task, state: State) => string | undefined,
  ): void => {
    const earlier = groupBy([...unpaired].reverse(), (task) => identify(task, before));
    for (const task of unpaired.size > 0 ? fresh : []) {
      const identity = pairs.has(task) ? undefined : identify(task, after);
      const found = identity === undefined ? undefined : earlier.get(identity)?.pop();
      if (found && unpaired.delete(found)) pairs.set(task, { earlier: found, bond });
    }
  };
  const hasNoKeys = old.every(({ send }) => send?.key === undefined);
  const isAnonymous = ({ send }: Task): boolean => hasNoKeys || send?.key === undefined;
  pairBy("same", ({ node, send }) => (send?.key === undefined ? undefined : JSON.stringify([node.name, send.key])));
  pairBy("same", (task) => (isAnonymous(task) ? digest(task, task.send?.payload) : undefined));
  pairBy("changed", (task, state) =>
    isAnonymous(task) ? digest(task, omitCopies(task.send?.payload, state, codec)) : undefined,
  );
  if (old.length === fresh.length)
    pairBy(old.length === 1 ? "changed" : "replaced", (task) => (isAnonymous(task) ? task.node.name : undefined));

  const decide = (task: Task, what: string): "keep" | "redo" => finishedSends ?? refuse(task, what, codec);
  const matched = fresh.map((task) => {
    const { earlier, bond } = pairs.get(task) ?? {};
    if (!earlier) return task;
    const isRedone =
      finishedSends === "redo" && digest(task, task.send?.payload) !== digest(earlier, earlier.send?.payload);
    if (earlier.result) return (bond === "same" ? isRedone : decide(earlier, "changes") === "redo") ? task : earlier;
    if (bond !== "replaced" || (hasWorked(earlier) && decide(earlier, "changes") === "keep"))
      return { ...earlier, send: task.send };
    return takeOverQuestions(earlier, task);
  });
  const kept = [...unpaired].filter(
    (task) => (task.result || hasWorked(task)) && decide(task, "drops") === "keep" && task.result,
  );
  return [...kept, ...matched];
}

/** A payload without the fields that only copy the state. */
function omitCopies(payload: unknown, { values, shape }: State, codec: ValueCodec): unknown {
  const isCopy = (name: string, value: unknown): boolean =>
    shape.keys.get(name)?.kind === "untracked" || (shape.keys.has(name) && codec.isSame(value, values[name]));
  return isPlainObject(payload)
    ? Object.fromEntries(Object.entries(payload).filter(([name, value]) => !isCopy(name, value)))
    : payload;
}

function hasWorked(task: Task): boolean {
  return hasProgress(getWork(task), { frame: locateRoot(undefined), node: task.node.name, getId: () => "" });
}

/** The open questions stay listed, so that an answer which is on its way is reported as unused, and not refused. */
function takeOverQuestions(earlier: Task, task: Task): Task {
  const { asked = [], state } = getWork(earlier);
  const open = asked
    .filter((question) => isOpen(question) || isUntaken(question))
    .map((question) => ({ ...question, void: true }));
  return open.length > 0 ? { ...task, paused: earlier.paused, work: { state, asked: open } } : task;
}

function refuse({ node, send, result }: Task, what: string, codec: ValueCodec): never {
  const payload = JSON.stringify(codec.encode(send?.payload, "the payload"));
  const name =
    send?.key === undefined
      ? `with the payload ${payload.length > 200 ? `${payload.slice(0, 200)}…` : payload}`
      : `with the key '${send.key}'`;
  const problem = `The edit ${what} the Send to '${node.name}' ${name}, which has ${result ? "finished" : "finished work in it"}.`;
  throw new GraphError(
    "FINISHED_SEND",
    `${problem} Pass { finishedSends: "keep" } or "redo" to updateState, or give the Send a key.`,
  );
}

// Works out what becomes of a router's `Send`s when an edit makes it send others. A `Send` is known by its key, or else by
// its payload. Work that has been done for one payload never passes for another's, unless the caller says so.
//
//     old: ann 10 (finished), bob 5000 (waits)    new: ann 10, bob 50     ann stays finished, and bob starts anew
//                                                 new: ann 20, bob 5000   refused, unless told to keep or redo ann
import type { EditOptions } from "../../../types/api/run-options.js";
import type { Key } from "../../channels/keys.js";
import type { State } from "../../channels/state.js";
import { groupBy } from "../../core/collections.js";
import { GraphError } from "../../core/errors.js";
import { isContainer, isPlainObject } from "../../core/freeze.js";
import type { Task } from "../../engine/frame.js";
import { Digester } from "../codec/digest.js";
import type { ValueCodec } from "../codec/value-codec.js";
import { getWork } from "../format/decode-frame.js";
import { FrameEncoder } from "../format/encode-frame.js";
import { findQuestions, hasProgress, isOpen, isOpenInterrupt, isUntaken } from "../replay/questions.js";
import { type EditContext, locateTask } from "./subgraph-edit.js";

/** An edit, and what its caller wants done with `Send`s that have finished. */
export interface SendContext extends EditContext {
  readonly finishedSends?: EditOptions["finishedSends"];
  /** The edit is a Command's update. It may change which `Send`s run, but no other route. */
  readonly isCommand?: boolean;
}

/** Gives the same text for two `Send`s that belong together, or nothing for one that it cannot judge. */
type Identify = (task: Task, index: number) => string | undefined;

/** Whether a task is a finished `Send` that an earlier edit dropped and kept. It belongs to no router. */
export function isKeptSend({ send, routers }: Task): boolean {
  return send !== undefined && routers?.length === 0;
}

/** The finished `Send`s that stay although they were dropped, and the new ones, each with the work that it takes over. */
export function matchSends(
  context: SendContext,
  old: readonly Task[],
  fresh: readonly Task[],
  state: State,
  edited: ReadonlySet<Key>,
): { kept: Task[]; sent: Task[] } {
  const matcher = new SendMatcher(context, fresh, state);
  const isListEdited = [...edited].some(({ name }) => isObject(state.values[name]));
  const pairs = matcher.pair(old, isListEdited);
  const sent = fresh.map((task) => matcher.takeOver(pairs.get(task), task));
  const paired = new Set(pairs.values());
  const kept = old.filter((task) => !paired.has(task) && matcher.staysWhenDropped(task));
  return { kept: kept.map((task) => ({ ...task, routers: [] })), sent };
}

class SendMatcher {
  private readonly encoder: FrameEncoder;
  private readonly digester = new Digester();
  /** For each node, the fields of its payloads that only copy the state. */
  private readonly copies = new Map<Task["node"], ReadonlySet<string>>();

  constructor(
    private readonly context: SendContext,
    private readonly fresh: readonly Task[],
    state: State,
  ) {
    this.encoder = new FrameEncoder(context.run, context.codec);
    for (const [node, tasks] of groupBy(fresh, (task) => task.node))
      this.copies.set(node, findCopies(tasks, state, context.codec));
  }

  /** The old task for each new one that has one. The last resort is its place, which needs the caller's word. */
  pair(old: readonly Task[], isListEdited: boolean): Map<Task, Task> {
    const hasKeys = old.some(isKeyed);
    const unlessKeyed =
      (identify: Identify): Identify =>
      (task, index) =>
        hasKeys && isKeyed(task) ? undefined : identify(task, index);
    const pairs = new Map<Task, Task>();
    const sent = old.filter((task) => !isKeptSend(task));
    this.pairBy(pairs, old, (task) => (isKeyed(task) ? JSON.stringify([task.node.name, task.send?.key]) : undefined));
    this.pairBy(
      pairs,
      old,
      unlessKeyed((task) => this.digestPayload(task)),
    );
    this.pairBy(
      pairs,
      old,
      unlessKeyed((task) => this.digestWithoutCopies(task)),
    );
    const known = new Map(pairs);
    if (sent.length === this.fresh.length)
      this.pairBy(
        pairs,
        sent,
        unlessKeyed(({ node }, index) => `${index} ${node.name}`),
      );
    if (this.context.finishedSends === "keep") this.refuseGuesses(sent, known, pairs, isListEdited);
    return pairs;
  }

  /** The task that a new `Send` comes to, given the old one that it has been paired with. */
  takeOver(earlier: Task | undefined, task: Task): Task {
    if (!earlier) return task;
    const carried = { ...earlier, send: task.send };
    if (this.digestPayload(earlier) === this.digestPayload(task)) return carried;
    const hasSameKey = isKeyed(task) && task.send?.key === earlier.send?.key;
    const isSameItem = this.digestWithoutCopies(earlier) === this.digestWithoutCopies(task);
    if (earlier.result) {
      // Like a finished node that read the state, it came before the edit.
      const cameBefore = isSameItem && (hasSameKey || this.context.isCommand);
      const fallback = cameBefore && !this.hasOutdatedAnswer(earlier, task) ? "keep" : undefined;
      return this.decide(earlier, task, fallback) === "keep" ? carried : task;
    }
    const goesOn = hasSameKey || isSameItem || (hasWorked(earlier) && this.decide(earlier, task) === "keep");
    return goesOn ? carried : takeOverQuestions(earlier, task);
  }

  staysWhenDropped(task: Task): boolean {
    if (!task.result && !hasWorked(task)) return false;
    return this.decide(task, undefined, isKeptSend(task) ? "keep" : undefined) === "keep" && task.result !== undefined;
  }

  private pairBy(pairs: Map<Task, Task>, old: readonly Task[], identify: Identify): void {
    const paired = new Set(pairs.values());
    const unpaired = [...old.entries()].filter(([, task]) => !paired.has(task));
    if (unpaired.length === 0) return;
    const byIdentity = groupBy(unpaired.reverse(), ([index, task]) => identify(task, index));
    for (const [index, task] of this.fresh.entries()) {
      const identity = pairs.has(task) ? undefined : identify(task, index);
      const found = identity === undefined ? undefined : byIdentity.get(identity)?.pop();
      if (found) pairs.set(task, found[1]);
    }
  }

  /**
   * Refuses to keep work if it is unclear which new `Send`, if any, that work is for. A place tells only if no list or
   * object was edited, or if a node has just one changed `Send`, which differs in just one value.
   */
  private refuseGuesses(
    old: readonly Task[],
    known: ReadonlyMap<Task, Task>,
    pairs: ReadonlyMap<Task, Task>,
    isListEdited: boolean,
  ): void {
    const [found, placed] = [new Set(known.values()), new Set(pairs.values())];
    const added = this.fresh.filter((task) => !known.has(task));
    const lost = old.filter((task) => !found.has(task));
    for (const [node, tasks] of groupBy(lost, (task) => task.node)) {
      const [first, ...others] = added.filter((task) => task.node === node);
      if (!first || [...tasks, first, ...others].every(isKeyed)) continue;
      const isOnlyChange = (task: Task): boolean =>
        tasks.length === 1 &&
        others.length === 0 &&
        this.listChanged(this.omitCopies(task), this.omitCopies(first)).length <= 1;
      const isClear = (task: Task): boolean => placed.has(task) && (!isListEdited || isOnlyChange(task));
      const unclear = tasks.find((task) => (task.result || hasWorked(task)) && !isClear(task));
      if (!unclear) continue;
      const problem = `The edit cannot keep the work of the Send to '${node.name}' with the payload ${this.showPayload(unclear)}: a new one, such as ${this.showPayload(first)}, may be its changed form or another item.`;
      const fix = "Make one change per edit, or name each Send: new Send(node, payload, { key }).";
      throw new GraphError("FINISHED_SEND", `${problem} ${fix}`);
    }
  }

  /** Whether a task took an answer to a question that showed a text or a number which the new payload has changed. */
  private hasOutdatedAnswer(earlier: Task, task: Task): boolean {
    const answered = findQuestions(
      getWork(earlier),
      locateTask(earlier),
      (question) => !isOpen(question) && !question.wait,
      false,
    );
    if (answered.length === 0) return false;
    const shown = toWords(answered.map(({ question }) => question.value));
    return this.listChanged(earlier.send?.payload, task.send?.payload).some(
      (old) => ["string", "number"].includes(typeof old) && toWords(old).trim() !== "" && shown.includes(toWords(old)),
    );
  }

  /** The old values that differ, at any depth of plain objects and arrays. */
  private listChanged(old: unknown, fresh: unknown): unknown[] {
    if (old === fresh) return [];
    if (!isContainer(old) || !isContainer(fresh)) return this.context.codec.isSame(old, fresh) ? [] : [old];
    return Object.keys({ ...old, ...fresh }).flatMap((name) => this.listChanged(old[name], fresh[name]));
  }

  private decide(earlier: Task, replacement: Task | undefined, fallback?: "keep"): "keep" | "redo" {
    const choice = this.context.finishedSends ?? fallback;
    if (choice) return choice;
    const progress = earlier.result ? "finished" : "finished work in it";
    const name = earlier.send?.key === undefined ? `payload ${this.showPayload(earlier)}` : `key '${earlier.send.key}'`;
    const problem = `The edit ${replacement ? "changes" : "drops"} the Send to '${earlier.node.name}' with the ${name}, which has ${progress}.`;
    const change = replacement ? ` Its payload would be ${this.showPayload(replacement)}.` : "";
    throw new GraphError(
      "FINISHED_SEND",
      `${problem}${change} Pass { finishedSends: "keep" } or "redo" to updateState.`,
    );
  }

  private digestPayload({ node, send }: Task, payload = send?.payload): string {
    return `${node.name} ${this.digester.digest(this.encoder.encodePayload(node, payload))}`;
  }

  private digestWithoutCopies(task: Task): string {
    return this.digestPayload(task, this.omitCopies(task));
  }

  private omitCopies({ node, send }: Task): unknown {
    const [payload, copies] = [send?.payload, this.copies.get(node)];
    if (!isPlainObject(payload)) return payload;
    return Object.fromEntries(Object.entries(payload).filter(([name]) => !copies?.has(name)));
  }

  private showPayload({ node, send }: Task): string {
    const text = JSON.stringify(this.encoder.encodePayload(node, send?.payload));
    return text.length > 200 ? `${text.slice(0, 200)}…` : text;
  }
}

/** The keys whose values all these payloads have as the state does. */
function findCopies(tasks: readonly Task[], { shape, values }: State, codec: ValueCodec): Set<string> {
  const isCopied = (name: string): boolean =>
    tasks.every(({ send }) => isPlainObject(send?.payload) && codec.isSame(send.payload[name], values[name]));
  const keys = shape.keyList.filter(({ name, kind }) => kind === "untracked" || isCopied(name));
  return new Set([...keys.map(({ name }) => name), ...shape.managed.keys()]);
}

/** The words and numbers in some JSON, each between spaces, so that a search finds only whole ones. */
function toWords(json: unknown): string {
  return ` ${
    JSON.stringify(json)
      .match(/[\p{L}\p{N}]+/gu)
      ?.join(" ") ?? ""
  } `;
}

function isObject(value: unknown): boolean {
  return typeof value === "object" && value !== null;
}

function isKeyed({ send }: Task): boolean {
  return send?.key !== undefined;
}

function hasWorked(task: Task): boolean {
  return hasProgress(getWork(task), locateTask(task));
}

/** The open questions stay listed, so that an answer which is on its way is reported as unused, and not refused. */
function takeOverQuestions(earlier: Task, task: Task): Task {
  const { asked = [], state } = getWork(earlier);
  const open = asked
    .filter((question) => isOpenInterrupt(question) || isUntaken(question))
    .map((question) => ({ ...question, void: true }));
  return open.length > 0 ? { ...task, paused: earlier.paused, work: { state, asked: open } } : task;
}

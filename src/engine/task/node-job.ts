import { completePayload } from "../../channels/defaults.js";
import { toUpdates } from "../../channels/updates.js";
import { repeatWrite } from "../../channels/writes.js";
import type { CancellationToken } from "../../core/cancellation.js";
import { EmptyChannelError } from "../../core/errors.js";
import { type Fields, isPlainObject } from "../../core/freeze.js";
import { createId } from "../../core/ids.js";
import { HANDOFF } from "../../core/interrupt.js";
import { andThen, isPromise, type MaybePromise } from "../../core/promise.js";
import { unshare } from "../../core/unshare.js";
import type { Frame, Task, TaskResult } from "../frame.js";
import type { TaskLog } from "../ports.js";
import type { Node, Policy } from "../program.js";
import type { NodeTask, Run, RunOwner } from "../run.js";
import { addSubgraphResult } from "../subgraph/output.js";
import { Attempt, type Job } from "./attempt.js";
import { runCached } from "./cache.js";
import { isRecoverable, runAttempts } from "./policy.js";
import { ResultBuilder } from "./result-builder.js";
import { addAttemptHooks, callUserCode, unwrapError } from "./user-code.js";

/** One task of a step, while it runs: first its node, under its policy, and then its routers. */
export class NodeJob implements Job<TaskResult>, NodeTask {
  attempt: Attempt | undefined = undefined;
  readonly node: Node;
  readonly owner: RunOwner | undefined;
  #log: TaskLog | undefined = undefined;

  constructor(
    readonly run: Run,
    readonly frame: Frame,
    private readonly task: Task,
    /** Its place in the step. A job that only asks routers, for `START` or after an edit, has none. */
    private readonly index: number | undefined,
    readonly token: CancellationToken,
    readonly isRemote = false,
  ) {
    this.node = task.node;
    this.owner = run.owner;
  }

  get kind(): Job["kind"] {
    return this.node.subgraph ? "subgraph" : "node";
  }

  get name(): string {
    return this.node.name;
  }

  get policy(): Policy | undefined {
    return this.node.policy;
  }

  get id(): string {
    return `${this.run.id}.${this.task.id || createId()}`;
  }

  get log(): TaskLog {
    this.#log ??= this.run.persistence.openTask(this.index);
    return this.#log;
  }

  get isLogged(): boolean {
    return this.#log !== undefined || this.task.work !== undefined;
  }

  get input(): unknown {
    const { node, task, frame } = this;
    const payload = task.send?.payload;
    const values = !node.input && isPlainObject(payload) ? this.readAsState(payload) : frame.state.values;
    for (const key of node.needs)
      if (values[key] === undefined)
        throw new EmptyChannelError(`${node.who} needs '${key}', which nothing has written. Write it on each path.`);
    return node.input ? payload : this.addManaged(values);
  }

  execute(): MaybePromise<TaskResult> {
    const { executor } = this.run.settings;
    const route = (result: ResultBuilder): MaybePromise<TaskResult> => this.route(result);
    if (this.isRemote) return this.runNode((result) => result);
    if (this.task.result) return route(new ResultBuilder().addResult(this.task.result));
    if (!executor || this.node.taskQueue === undefined) return this.runNode(route);
    return executor.execute(this, this.node.taskQueue).then((result) => route(new ResultBuilder().addResult(result)));
  }

  toUpdates({ writes }: TaskResult): unknown[] {
    return toUpdates(writes, this.run.program.io);
  }

  /** Runs the node alone, and hands its result to `next`. */
  runNode<T>(next: (result: ResultBuilder) => MaybePromise<T>): MaybePromise<T> {
    const { node } = this;
    if (node.policy)
      return runCached(this, node, () => this.runWithPolicy(), copyResult.bind(undefined, node)).then(next);
    const attempt = new Attempt(this, 1);
    return callUserCode(attempt, addAttemptHooks(this, node.action), this.input, (returned) =>
      andThen(this.toResult(attempt, returned), next),
    );
  }

  /** Asks the node's routers, one after another, and adds where they go. */
  askRouters(values: Readonly<Fields>, result: ResultBuilder, first = 0): MaybePromise<ResultBuilder> {
    const router = this.node.routers[first];
    if (!router) return result.settle();
    const attempt = new Attempt(this, 1, first);
    return callUserCode(attempt, router.action, values, (routes) => {
      if (attempt.isCutShort) throw attempt.reason;
      result.addRoutes(this.run.program, this.node, router, routes);
      return this.askRouters(values, result, first + 1);
    });
  }

  /** What code reads: the values, and those that the run manages. */
  addManaged(values: Readonly<Fields>): Readonly<Fields> {
    const { program, recursionLimit } = this.run;
    if (program.managed.size === 0) return values;
    const all = { ...values };
    for (const [name, managed] of program.managed) all[name] = managed.read(recursionLimit - this.frame.stepsTaken);
    return Object.freeze(all);
  }

  /** A subgraph fills its own defaults, and a remote task's input has been completed by the run that sent it. */
  private readAsState(payload: Readonly<Fields>): Readonly<Fields> {
    return this.node.subgraph || this.isRemote ? payload : completePayload(this.frame.state, payload);
  }

  private async runWithPolicy(): Promise<ResultBuilder> {
    const onError = this.policy?.onError;
    const rescue = onError && this.log.loadRescue();
    const ending = rescue || (await runAttempts(this, this.node.action).catch((error) => ({ error })));
    if (!("error" in ending)) return this.toResult(ending.attempt, ending.returned);
    if (!onError || !isRecoverable(this, ending.error)) throw ending.error;
    // A handler may pause, and the node must not then be tried again.
    if (!rescue) this.log.saveRescue(ending.error);
    const attempt = new Attempt(this, this.attempt?.number ?? 1);
    const handle = (input: unknown, runtime: Parameters<typeof onError>[2]): unknown =>
      onError(unwrapError(ending.error), input, runtime);
    const result = await callUserCode(attempt, handle, this.input, (returned) => this.toResult(attempt, returned));
    return Object.assign(result, { rescued: true });
  }

  private toResult(attempt: Attempt, returned: unknown): MaybePromise<ResultBuilder> {
    if (attempt.isCutShort) throw attempt.reason;
    const { run, node, frame } = this;
    const result = new ResultBuilder();
    if (returned === HANDOFF || (node.subgraph && returned === undefined)) {
      // Handoffs apply in the order of their calls, whichever ended first.
      for (const { frame: child } of attempt.handoffs.toSorted((a, b) => a.order - b.order)) {
        addSubgraphResult(result, frame.state, node.name, child);
        if (node.subgraph && child.unmetJoins.length > 0) result.unmetJoins = child.unmetJoins;
      }
    } else if (Array.isArray(returned)) for (const item of returned) result.addReturned(run, frame.state, node, item);
    else result.addReturned(run, frame.state, node, returned);
    return result.settle();
  }

  private route(result: ResultBuilder): MaybePromise<TaskResult> {
    const { node, frame } = this;
    if (node.routers.length === 0 || result.rescued || result.parentCommands) return result;
    const preview = frame.state.apply(result.writes, () => [node.name]);
    if (frame.tasks.length === 1) result.preview = preview;
    // The node has finished. If its routers fail, pause or die with the process, it must not run again.
    const commanded = result.next.length;
    try {
      const routing = this.askRouters(this.addManaged(preview.values), result);
      if (isPromise(routing)) this.saveUnrouted(result, commanded);
      return routing;
    } catch (error) {
      this.saveUnrouted(result, commanded);
      throw error;
    }
  }

  private saveUnrouted(result: ResultBuilder, commanded: number): void {
    const unrouted = { ...result, next: result.next.slice(0, commanded), unrouted: true };
    if (this.index !== undefined) this.run.persistence.saveResult(this.index, unrouted);
  }
}

/** A result that shares nothing mutable with the given one, if it may be cached at all. */
function copyResult({ who }: Node, result: ResultBuilder, isHit: boolean): ResultBuilder | undefined {
  let isShared = result.rescued || result.parentCommands !== undefined;
  const copy = <T>(value: T): T => unshare(value, () => (isShared = true));
  const copied = new ResultBuilder().addResult(result);
  const writes = result.writes.map(({ key, value, given }) => ({ key, value: copy(value), given: copy(given) }));
  copied.writes = isHit ? writes.map((write) => repeatWrite(who, write)) : writes;
  copied.next = result.next.map((task) => ({ ...task, send: copy(task.send) }));
  return isShared ? undefined : copied;
}

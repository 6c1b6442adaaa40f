import { Command } from "../../core/command.js";
import { getMessage } from "../../core/errors.js";
import { isJsonObject, type Json, type JsonPath } from "../../core/json.js";
import type { Snapshot } from "../../index.js";
import { type HostedGraph, ParsedUpdate } from "../../integration/index.js";
import type {
  ActionOrigin,
  EditAction,
  FieldProblem,
  MailAction,
  RunAction,
  WaitAction,
  WithdrawAction,
} from "../protocol.js";
import { findEditProblems, findWriteProblems, toEditWrite } from "./edits.js";
import { findProblems, Refusal } from "./refusal.js";
import type { DevRuns } from "./runs.js";
import { findNodeAnswerSchema } from "./schemas.js";
import type { Workspace } from "./workspace.js";

const TAG_ADVICE =
  'An object whose only key starts with $ stands for a type. Write a plain one as {"$object": [key, value]}.';

/** One thing that the page does to a thread. All values are checked first, so that every wrong field is named at once. */
export class ThreadAction {
  private readonly problems: FieldProblem[] = [];
  private readonly graph: HostedGraph;
  private readonly threadId: string;

  constructor(
    private readonly workspace: Workspace,
    private readonly runs: DevRuns,
    private readonly target: { readonly name: string; readonly graph: HostedGraph; readonly thread: string },
  ) {
    [this.graph, this.threadId] = [target.graph, target.thread];
  }

  /** Resolves when the run starts its first task or ends, and rejects if it is refused. */
  async start({ input, answers, ...origin }: ActionOrigin & RunAction): Promise<void> {
    const snapshot = await this.readOrigin(origin);
    const start = input
      ? await this.readInput(input.value, snapshot)
      : answers
        ? await this.readAnswers(answers, snapshot)
        : null;
    const seed = await this.readContext(origin);
    if (!this.passes(origin)) return;
    const options = { checkpointId: origin.checkpointId, discardPause: input !== undefined };
    await this.runs.start(this.target.name, { threadId: this.threadId, input: start, options, seed });
  }

  /** Sets keys to the values that were typed. */
  async edit({ values, emptied, asNode, ...origin }: ActionOrigin & EditAction): Promise<void> {
    await this.readOrigin(origin);
    const writes = new Map<string, unknown>();
    for (const [name, tree] of [...Object.entries(values), ...emptied.map((name) => [name, undefined] as const)]) {
      const [key, value] = [this.graph.keys.get(name), this.decode(tree, [name])];
      if (key && (value !== undefined || tree === undefined))
        this.problems.push(...(await findEditProblems(key, value)));
      writes.set(name, key ? toEditWrite(key, value) : value);
    }
    const context = this.runs.toContext(await this.readContext(origin));
    if (!this.passes(origin)) return;
    const address = { threadId: this.threadId, checkpointId: origin.checkpointId };
    await this.whenFree(() => this.graph.updateState(address, new ParsedUpdate(writes), { asNode, context }));
  }

  async deliver({ name, data: tree, ...origin }: ActionOrigin & MailAction): Promise<void> {
    const data = this.decode(tree, []);
    this.problems.push(...(await findProblems(this.graph.inbox.get(name), data, [])));
    if (this.passes(origin)) await this.graph.graph.deliver({ name, data }, { threadId: this.threadId });
  }

  /** Makes a wait due, and the runner then wakes it. */
  async endWait({ waitId }: WaitAction): Promise<void> {
    await this.whenFree(() => this.graph.graph.endWait({ threadId: this.threadId, id: waitId }));
  }

  stop(): Promise<void> {
    return this.runs.stop(this.target.name, this.threadId);
  }

  /** Cancels the run that waits on the thread. */
  async cancel(): Promise<void> {
    await this.stop();
    const { status } = (await this.graph.checkpointer?.getThread(this.threadId)) ?? {};
    if (status === "paused")
      throw new Refusal({ message: "An edit has forked this wait, so it has no run to cancel. New input drops it." });
  }

  withdraw({ runId }: WithdrawAction): Promise<void> {
    return this.runs.withdraw(this.target.name, runId);
  }

  async delete(): Promise<void> {
    await this.whenFree(async () => this.graph.checkpointer?.deleteThread(this.threadId));
    this.workspace.traces.deleteThread(this.threadId);
  }

  private whenFree<T>(work: () => Promise<T>): Promise<T> {
    return this.runs.whenFree(this.threadId, work);
  }

  /** The checkpoint that the action starts from. */
  private async readOrigin({ checkpointId, seen }: ActionOrigin): Promise<Snapshot | undefined> {
    const snapshot = await this.graph.getState({ threadId: this.threadId, checkpointId });
    if (checkpointId !== undefined || seen === undefined || snapshot?.checkpointId === seen) return snapshot;
    throw new Refusal({ message: "The thread has moved on since this step was shown. Look at it, and try again." });
  }

  private async readInput(tree: Json | undefined, snapshot: Snapshot | undefined): Promise<unknown> {
    const { graph } = this;
    if (graph.isEntrypoint) {
      const value = this.decode(tree, []);
      // To the graph, `null` means "carry on".
      if (value === null) this.problems.push({ path: [], message: "The input cannot be null." });
      this.problems.push(...(await findProblems(graph.inputSchemas.get("input"), value, [])));
      return value;
    }
    const given = Object.entries(isJsonObject(tree) ? tree : {});
    const input = new Map(given.map(([name, json]) => [name, this.decode(json, [name])]));
    for (const [name, value] of input) {
      const key = graph.keys.get(name);
      if (value === undefined || !key) continue;
      this.problems.push(...(await findProblems(graph.inputSchemas.get(name), value, [name])));
      this.problems.push(...findWriteProblems(key, value));
    }
    for (const name of graph.describeKeys("input").required)
      if (!input.has(name) && Object(snapshot?.values)[name] === undefined)
        this.problems.push({ path: [name], message: "It is required." });
    return Object.fromEntries(input);
  }

  private async readAnswers(answers: NonNullable<RunAction["answers"]>, snapshot: Snapshot | undefined) {
    const resume = new Map(Object.entries(answers).map(([id, tree]) => [id, this.decode(tree, [])]));
    for (const question of snapshot?.interrupts ?? []) {
      const schema =
        findNodeAnswerSchema(this.graph, question) ?? this.workspace.monitor.answerSchemas.get(question.id);
      if (resume.has(question.id)) this.problems.push(...(await findProblems(schema, resume.get(question.id), [])));
    }
    return new Command({ resume: Object.fromEntries(resume) as never });
  }

  /** Checks the whole context, and gives the part that was entered. */
  private async readContext({ context: tree }: ActionOrigin): Promise<unknown> {
    const known = this.problems.length;
    const entered = this.decode(tree, []);
    const found = await findProblems(this.graph.contextSchema, this.runs.toContext(entered), []);
    this.problems.push(...[...this.problems.splice(known), ...found].map((one) => ({ ...one, inContext: true })));
    return entered;
  }

  /** Throws if any value is wrong. Otherwise it tells whether to go on. */
  private passes({ onlyCheck }: ActionOrigin): boolean {
    const { problems } = this;
    if (problems.length === 0) return !onlyCheck;
    throw new Refusal({ message: problems.map(({ message }) => message).join(" "), problems });
  }

  private decode(tree: Json | undefined, path: JsonPath): unknown {
    try {
      return tree === undefined ? undefined : this.graph.createCodec(this.threadId).decode(tree);
    } catch (error) {
      this.problems.push({ path, message: `It cannot be read: ${getMessage(Object(error).cause)}. ${TAG_ADVICE}` });
      return undefined;
    }
  }
}

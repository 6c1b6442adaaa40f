import { Command } from "../../core/command.js";
import { getMessage } from "../../core/errors.js";
import { isJsonObject, type Json, type JsonPath } from "../../core/json.js";
import type { Snapshot, ThreadMetadata } from "../../index.js";
import { type HostedGraph, ParsedUpdate } from "../../integration/index.js";
import type { ActionOrigin, EditAction, FieldProblem, RunAction } from "../protocol.js";
import { findEditProblems, findWriteProblems, toEditWrite } from "./edits.js";
import { findProblems, Refusal } from "./refusal.js";
import { findNodeAnswerSchema } from "./schemas.js";
import type { Workspace } from "./workspace.js";

const TAG_ADVICE =
  'An object whose only key starts with $ stands for a type. Write a plain one as {"$object": [key, value]}.';

/** One thing that the page does to a thread. All values are checked first, so that every wrong field is named at once. */
export class ThreadAction {
  private readonly problems: FieldProblem[] = [];

  constructor(
    private readonly workspace: Workspace,
    private readonly graph: HostedGraph,
    private readonly threadId: string,
    /** The thread's owner and graph, as `stepgraph/server` stores them. */
    private readonly metadata: ThreadMetadata,
  ) {}

  /** Resolves when the run starts its first task or ends, and rejects if it is refused. The page polls for the rest. */
  async start({ input, answers, ...origin }: ActionOrigin & RunAction): Promise<void> {
    const snapshot = await this.readOrigin(origin);
    const start = input
      ? await this.readInput(input.value, snapshot)
      : answers
        ? await this.readAnswers(answers, snapshot)
        : null;
    const context = await this.readContext(origin);
    if (!this.passes(origin)) return;
    const { threadId, metadata, workspace } = this;
    const { checkpointId } = origin;
    const options = { threadId, checkpointId, context, metadata, recursionLimit: workspace.recursionLimit };
    await new Promise((resolve, reject) => {
      const task = (_: unknown, next: () => Promise<unknown>): Promise<unknown> => {
        resolve(undefined);
        return next();
      };
      const tracked = workspace.monitor.track({ ...options, discardPause: input !== undefined, hooks: [{ task }] });
      this.graph.invoke(start, tracked).then(resolve, reject);
    });
    this.keepContext(origin);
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
    const context = await this.readContext(origin);
    if (!this.passes(origin)) return;
    const address = { threadId: this.threadId, checkpointId: origin.checkpointId };
    await this.graph.updateState(address, new ParsedUpdate(writes), { asNode, context });
    this.keepContext(origin);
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

  private async readContext({ context: tree }: ActionOrigin): Promise<unknown> {
    const known = this.problems.length;
    const context = this.workspace.mergeContext(this.decode(tree, []));
    const problems = [...this.problems.splice(known), ...(await findProblems(this.graph.contextSchema, context, []))];
    this.problems.push(...problems.map((problem) => ({ ...problem, inContext: true })));
    return context;
  }

  private keepContext({ context }: ActionOrigin): void {
    if (context !== undefined) this.workspace.traces.setContext(this.threadId, context);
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

// The storage of `runNode`. It stores nothing, and answers each question on the spot, so a node runs once, from top to end.
import { isDeepStrictEqual } from "node:util";
import type { AnsweredInterrupt, Interrupt } from "../../types/api/results.js";
import type { Mail } from "../../types/api/waits.js";
import type { State } from "../channels/state.js";
import { deepFreeze } from "../core/freeze.js";
import { createId } from "../core/ids.js";
import { INTERRUPT_ID_PREFIX } from "../core/interrupt.js";
import { isPromise, type MaybePromise, markHandled } from "../core/promise.js";
import { parse, parseSync, type Schema } from "../core/schema.js";
import type { ValueCodec } from "../durable/codec/value-codec.js";
import { FrameEncoder } from "../durable/format/encode-frame.js";
import { identifyCall } from "../durable/replay/call-identity.js";
import { parseRequest, type QuestionRequest } from "../durable/replay/question-request.js";
import { listMailNames } from "../durable/waiting/waits.js";
import type { Frame, Scope, Task, TaskOutcome } from "../engine/frame.js";
import {
  type Call,
  type CallingAttempt,
  NO_LOG,
  NO_PERSISTENCE,
  type Persistence,
  type TaskLog,
  type Verb,
} from "../engine/ports.js";
import type { Node, Program } from "../engine/program.js";
import { createNoDeadlineError, DEADLINE } from "./answers.js";

type Reply = { readonly answer: unknown } | undefined;

/** What a task has been told, so that a retry is told the same. */
interface Exchange {
  readonly question: unknown;
  readonly reply: Reply;
}

/** A call that a retry does not make again. */
interface FinishedCall {
  readonly kind: string;
  getResult(): unknown;
}

/** A test's answers and mail, and what became of them. */
export class Script {
  readonly interrupts: Interrupt[] = [];
  readonly answered: AnsweredInterrupt[] = [];
  readonly sleeps: (number | Date)[] = [];
  /** The asynchronous `ask` schemas that are at work. */
  readonly checks: Promise<unknown>[] = [];
  /** What a schema makes of each answer, or throws. */
  private readonly parsed = new Map<Schema, readonly PromiseSettledResult<unknown>[]>();
  private used = 0;

  constructor(
    private readonly program: Program,
    /** Present if the graph has a checkpointer. Only then do its values have to be storable. */
    private readonly codec: ValueCodec | undefined,
    private readonly answers: readonly unknown[],
    private readonly mail: Mail[],
  ) {}

  get unusedAnswers(): number {
    return this.answers.length - this.used;
  }

  /** `interrupt` cannot wait for a schema, so each answer is parsed beforehand by each that it may meet. */
  async prepare({ answer: schema, subgraph, who }: Pick<Node, "answer" | "subgraph" | "who">): Promise<void> {
    const parseOne = async (answer: unknown): Promise<unknown> =>
      schema && parse(schema, answer, "INVALID_ANSWER", () => `${who} cannot take this answer`);
    if (schema) this.parsed.set(schema, await Promise.allSettled(this.answers.map(parseOne)));
    for (const node of subgraph?.nodes.values() ?? []) await this.prepare(node);
  }

  createPersistence(scope: Scope): Persistence {
    const thread = { id: createId(), checkpointId: "" };
    const saveStep = ({ state, tasks }: Frame): void => this.checkStorable(scope, state, undefined, tasks);
    return { ...NO_PERSISTENCE, thread, saveStep, openTask: () => this.createLog(scope.path) };
  }

  /** Throws if the checkpointer would refuse what has changed in a state, or the payload of a task. */
  checkStorable(scope: Scope, state: State, since: State | undefined, tasks: readonly Task[]): void {
    const encoder = this.codec && new FrameEncoder(scope, this.codec);
    encoder?.encodeChanges(state, since);
    encoder?.encodeTasks(tasks);
  }

  private createLog(path: readonly string[]): TaskLog {
    const [exchanges, finished]: [Exchange[], FinishedCall[]] = [[], []];
    return {
      ...NO_LOG,
      openSubgraph: (scope) => this.createPersistence(scope),
      startReplay: (caller, router) => {
        const [plain, earlier] = [NO_LOG.startReplay(caller, router), router === undefined ? [...exchanges] : []];
        const stored = router === undefined ? [...finished] : [];
        return {
          ...plain,
          call: <Result>(call: Call<Result>) =>
            plain.call<Result>({
              ...call,
              run: (_, label, sink) =>
                this.call(call, () => call.run(this.createLog(path), label, sink), stored, finished),
            }),
          ask: (verb, value, options) => {
            const request = parseRequest(verb, value, options, {
              codec: this.codec ?? { encode: () => null },
              program: this.program,
              graphName: "",
            });
            const question = [verb, request.key ?? value];
            const index = earlier.findIndex((exchange) => isDeepStrictEqual(exchange.question, question));
            if (index >= 0) return earlier.splice(index, 1)[0]?.reply;
            const reply = this.reply(verb, value, request, caller, path);
            exchanges.push({ question, reply });
            return reply;
          },
        };
      },
    };
  }

  /** Makes a call, unless an earlier attempt has finished it, and is `stored`. A call that finishes is added to `finished`. */
  private async call<Result>(
    call: Call<Result>,
    run: () => MaybePromise<TaskOutcome<Result>>,
    stored: FinishedCall[],
    finished: FinishedCall[],
  ): Promise<TaskOutcome<Result>> {
    const { codec } = this;
    if (!codec) return run();
    try {
      const kind = identifyCall(call, codec, { format1: false, hasHistory: false }).kind.text;
      const index = stored.findIndex((one) => one.kind === kind);
      let [known] = index < 0 ? [] : stored.splice(index, 1);
      if (!known) {
        const outcome = await run();
        // A graph that is streamed would have to give its chunks again.
        if (outcome.status !== "done" || call.sink) return outcome;
        const json = call.program ? undefined : codec.encode(outcome.result, `the result of task '${call.name}'`);
        known = { kind, getResult: () => (json === undefined ? outcome.result : codec.decode(json)) };
        finished.push(known);
      }
      return { status: "done", result: known.getResult() as Result };
    } catch (error) {
      return { status: "failed", error, fatal: true };
    }
  }

  private reply(
    verb: Verb,
    value: unknown,
    request: QuestionRequest,
    caller: CallingAttempt,
    path: readonly string[],
  ): Reply {
    const { time } = request;
    if (verb === "interrupt") return this.answer(value, request, caller.node, path);
    if (verb === "sleep") {
      this.sleeps.push(time?.at === undefined ? Number(time?.delayMs) : new Date(time.at));
      return { answer: undefined };
    }
    const index = this.mail.findIndex(({ name }) => listMailNames(request).includes(name));
    return index >= 0 ? { answer: this.mail.splice(index, 1)[0] } : time && { answer: undefined };
  }

  private answer(
    value: unknown,
    { time, otherwise, schema }: QuestionRequest,
    node: Node,
    path: readonly string[],
  ): Reply {
    const checking =
      node.ask && parse(node.ask, value, "INVALID_INTERRUPT", () => `${node.who} asks an invalid question`);
    if (isPromise(checking)) this.checks.push(markHandled(checking));
    const deadline = time && { deadline: new Date(time.at ?? Date.now() + time.delayMs) };
    const interrupt = { id: INTERRUPT_ID_PREFIX + createId(), node: node.name, path, value, ...deadline };
    if (this.unusedAnswers === 0) return void this.interrupts.push(interrupt);
    const [given, parsed] = [this.answers[this.used], node.answer && this.parsed.get(node.answer)?.[this.used]];
    this.used++;
    this.answered.push({ ...interrupt, answer: given });
    if (given === DEADLINE && !time) throw createNoDeadlineError(node.name);
    if (given === DEADLINE) return { answer: otherwise };
    if (parsed?.status === "rejected") throw parsed.reason;
    const culprit = (): string => `${node.who} cannot take this answer`;
    // A graph that a node's code invokes was not known beforehand.
    const answer = parsed ? parsed.value : parseSync(node.answer, given, "INVALID_ANSWER", culprit);
    const copy = this.codec ? this.codec.decode(this.codec.encode(answer, "the answer")) : answer;
    return { answer: parseSync(schema, deepFreeze(copy), "INVALID_ANSWER", culprit) };
  }
}

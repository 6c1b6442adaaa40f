// Runs a scenario's statements as a user's code would, and checks all that the library hands to that code.
import { getRuntime, interrupt, Overwrite, type Runtime, receive, sleep, task } from "stepgraph";
import { z } from "zod";
import type { Actor } from "../../src/testing/ledger.js";
import { type Flow, merge, mix } from "./flow.js";
import type { Effect, Process } from "./process.js";
import { type Graph, type Statement, type StatementKind, toMs } from "./scenario.js";
import type { Thread } from "./world.js";

/** An error that the program expects and catches. */
export class Declined extends Error {}

/** An error that a second try does not meet. */
export class Flaky extends Error {}

/** What holds for code because of the code around it. */
export interface Surroundings {
  readonly isUnstored?: boolean | undefined;
  /** A failure would be caught here, and change the result. */
  readonly catchesAll?: boolean | undefined;
  /** Within a graph that was called by its own `invoke`. */
  readonly isBare?: boolean | undefined;
}

/** Where a statement runs. */
export interface Scope extends Surroundings {
  readonly process: Process;
  readonly actor: Actor;
  readonly thread: Thread;
  readonly address: string;
  /** The amount that its node was given, if its graph has one. */
  readonly amount: number | undefined;
  /** A task may use only its arguments, and the amount is not one of them. */
  readonly isInTask?: true;
  /** A replay could not tell its waits from those of the branches beside it. */
  readonly needsKeys?: boolean | undefined;
  compile(graph: Graph, surroundings: Surroundings): any;
}

/** A call of `interrupt`, `sleep` or `receive`. */
export interface WaitCall {
  readonly kind: "deadline" | "sleep" | "mail";
  /** Absent if it has no deadline. */
  readonly ms: number | undefined;
  readonly names?: readonly string[];
}

/** The outcome of a wait whose time has run out. */
export const EXPIRED = "expired";

export const INBOX = { a: z.string(), b: z.string() };

export const RETRY = { maxAttempts: 2, initialMs: 5, retryOn: (error: unknown) => error instanceof Flaky };

const APPROVAL = z.string().startsWith("yes");

/** An answer repeats its question, so code can tell whether it has been given another's. */
export function approve(question: string): string {
  return `yes to ${question}`;
}

export async function runBody(body: readonly Statement[] = [], scope: Scope, input: Flow): Promise<Flow> {
  let flow = input;
  for (const [index, statement] of body.entries()) {
    // A wait that follows the branches at once may be taken for one of theirs.
    const needsKeys = scope.needsKeys || body.slice(0, index).some(({ branches }) => branches);
    const next = STATEMENTS[statement.do](statement, enter({ ...scope, needsKeys }, `.${index}`), flow);
    flow = typeof next === "string" ? next : await next;
  }
  return flow;
}

const STATEMENTS: Record<StatementKind, (statement: Statement, scope: Scope, flow: Flow) => Flow | Promise<Flow>> = {
  effect: callEffect,

  async draw({ keyed, instant }, scope, flow) {
    const { process, address } = scope;
    const draw = async () => {
      await process.perform(scope, flow, getRuntime(), { instant });
      return `${address} ${process.world.clock.stamp()}`;
    };
    const id = await task("draw", draw, keyed && { key: () => address })();
    if (!id.startsWith(`${address} `)) process.world.report("effects", `${address} got the id drawn by ${id}`);
    process.confirm(scope);
    return mix(flow, address, id);
  },

  ask(statement, scope, flow) {
    const [{ keyed, checked, span }, { process, thread, address }] = [statement, scope];
    const { world } = process;
    const question = `${thread.id} ${address} ${flow}${checked ? " checked" : ""}`;
    const options = { key: keyed && question, answer: checked && APPROVAL };
    const answer = callWait("deadline", statement, scope, (deadline) =>
      interrupt(question, { ...options, ...(deadline !== undefined && { deadline, otherwise: EXPIRED }) }),
    );
    // Answers to one question may be signed, so that they can be told apart.
    const [text] = answer.split(" signed ");
    if (!world.isCalm && text !== approve(question) && (answer !== EXPIRED || span === undefined))
      world.report("approvals", `'${question}' got the answer '${answer}'`);
    if (!process.isLost) thread.ledger.noteAnswer(question);
    return mix(flow, address, answer === EXPIRED && !world.isCalm ? answer : "");
  },

  sleep(statement, scope, flow) {
    callWait("sleep", { span: 0, ...statement }, scope, (time = 0) => {
      sleep(time, { key: getWaitKey(statement, scope) });
      return EXPIRED;
    });
    return mix(flow, scope.address);
  },

  receive(statement, scope, flow) {
    const take = (deadline: number | Date | undefined): string =>
      String(receive([...(statement.takes ?? "a")], { deadline, key: getWaitKey(statement, scope) })?.data ?? EXPIRED);
    return mix(flow, scope.address, callWait("mail", statement, scope, take));
  },

  spend: (_, { amount, isInTask }, flow) => mix(flow, "spend", isInTask ? "" : String(amount)),

  wait: (_, { process }, flow) => process.world.takeAWhile().then(() => flow),

  async whoami(_, { process, thread, address, isBare }, flow) {
    const id = isBare ? thread.id : await whoami();
    if (id !== thread.id) process.world.report("isolation", `${address} of ${thread.id} got the result of ${id}`);
    return flow;
  },

  task({ body, keyed, retry }, scope, flow) {
    const run = (_: string, input: Flow) => runBody(body, { ...scope, isInTask: true, needsKeys: false }, input);
    return task("group", run, { ...(keyed && { key: joinArguments }), retry: retry && RETRY })(scope.address, flow);
  },

  all: async (statement, scope, flow) => merge(flow, await Promise.all(startBranches(statement, scope, flow))),

  async race(statement, scope, flow) {
    const branches = startBranches(statement, scope, flow);
    if (branches.length === 0) return flow;
    const winner = await Promise.race(branches.map((branch, index) => branch.then(() => `branch ${index}`)));
    scope.thread.ledger.decide(scope.address, `${flow} ${scope.amount}`, scope.actor, winner);
    const booked = await callEffect({}, enter(scope, "!"), mix(flow, "race", winner));
    return merge(booked, await Promise.all(branches));
  },

  async catch({ body, catchesAll }, scope, flow) {
    const inner: Scope = { ...scope, isInTask: true, needsKeys: false, catchesAll: catchesAll || scope.catchesAll };
    const attempt = async (_: string, input: Flow): Promise<never> => {
      await scope.process.perform(inner, await runBody(body, inner, input), getRuntime(), { declined: true });
      throw new Error("It was not declined.");
    };
    try {
      return await task("attempt", attempt)(scope.address, flow);
    } catch (error) {
      if (!catchesAll && !(error instanceof Declined)) throw error;
      // What a fallback does for anything else is an effect that the undisturbed run does not have.
      const isDeclined = error instanceof Declined && error.message === scope.address;
      return callEffect({}, enter(scope, isDeclined ? "!" : "?"), flow);
    }
  },

  async invoke({ graph, keyed, bare }, scope, flow) {
    if (!graph) return flow;
    const child = scope.compile(graph, { ...scope, isBare: bare || scope.isBare });
    const input = { owner: scope.thread.id, address: scope.address, flow, log: new Overwrite([]) };
    const options = keyed ? { key: joinArguments(scope.address, flow) } : {};
    const { values } = await (bare ? child.invoke(input, options) : getRuntime().invoke(child, input, options));
    return merge(flow, readLog(values.log, scope.process));
  },
};

/** The flows in a state's log, whose entries say which version of the program they are for. */
export function readLog(log: readonly string[], { world, version }: Process): Flow[] {
  const stale = log.find((entry) => !entry.startsWith(`v${version} `));
  if (stale) world.report("result", `version ${version} of the program was given '${stale}'`);
  return log.map((entry) => entry.slice(3));
}

/** Checks that code runs for the thread and the turn that its input came from. */
export function checkOwner({ process, thread, address, isBare }: Scope, { threadId, context }: Runtime<any>): void {
  const expected = isBare ? undefined : thread.id;
  if (threadId !== expected || context?.user !== expected || !address.startsWith(context?.turn ?? ""))
    process.world.report("isolation", `${address} of ${thread.id} ran on ${threadId}, for ${JSON.stringify(context)}`);
}

const whoami = task("whoami", () => getRuntime().threadId, { cache: { key: () => "everyone" } });

async function callEffect(effect: Effect & Pick<Statement, "keyed">, scope: Scope, flow: Flow): Promise<Flow> {
  const { process, address } = scope;
  const perform = (_: string, input: Flow) => {
    const performing = process.perform(scope, input, getRuntime(), effect);
    return performing ? performing.then(() => mix(input, address)) : mix(input, address);
  };
  const result = await task("effect", perform, effect.keyed && { key: joinArguments })(address, flow);
  if (result !== mix(flow, address)) process.world.report("effects", `${address} got the result of another call`);
  process.confirm(scope);
  return result;
}

/** Whether a branch may wait right after it has waited or asked. */
function mayWaitTwice(branch: readonly Statement[]): boolean {
  const kinds = branch.map((statement) => statement.do).filter((kind) => kind !== "spend" && kind !== "whoami");
  const asks = (kind = "") => ["ask", "sleep", "receive"].includes(kind);
  return kinds.some((kind, index) => kind === "all" || kind === "race" || (asks(kind) && asks(kinds[index - 1])));
}

function getWaitKey({ keyed }: Statement, { needsKeys, address }: Scope): string | undefined {
  return keyed || needsKeys ? address : undefined;
}

/** In a calm world, every wait is over at once. */
function callWait(
  kind: WaitCall["kind"],
  { span, dated, takes }: Omit<Statement, "do">,
  scope: Scope,
  call: (time: number | Date | undefined) => string,
): string {
  const { world } = scope.process;
  const ms = span === undefined ? undefined : toMs(span);
  const callNow = () => call(dated && ms !== undefined ? new Date(Date.now() + ms) : ms);
  return world.isCalm ? EXPIRED : world.observeWait(scope, { kind, ms, names: [...(takes ?? "a")] }, callNow);
}

function startBranches({ branches = [] }: Statement, scope: Scope, flow: Flow): Promise<Flow>[] {
  const inner = { ...scope, needsKeys: scope.needsKeys || branches.some(mayWaitTwice) };
  return branches.map((branch, index) => runBody(branch, enter(inner, "abcdef".charAt(index)), flow));
}

function enter(scope: Scope, name: string): Scope {
  return { ...scope, address: scope.address + name };
}

function joinArguments(address: string, flow: Flow): string {
  return `${address} ${flow}`;
}

// Runs a scenario's statements as a user's code would, and checks all that the library hands to that code.
import { getRuntime, interrupt, Overwrite, type Runtime, task } from "stepgraph";
import { z } from "zod";
import { type Flow, merge, mix } from "./flow.js";
import type { Effect, Process } from "./process.js";
import type { Graph, Statement, StatementKind } from "./scenario.js";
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
  readonly thread: Thread;
  readonly address: string;
  /** The amount that its node was given, if its graph has one. */
  readonly amount: number | undefined;
  /** A task may use only its arguments, and the amount is not one of them. */
  readonly isInTask?: true;
  compile(graph: Graph, surroundings: Surroundings): any;
}

export const RETRY = { maxAttempts: 2, initialMs: 5, retryOn: (error: unknown) => error instanceof Flaky };

const APPROVAL = z.string().startsWith("yes");

/** An answer repeats its question, so code can tell whether it has been given another's. */
export function approve(question: string): string {
  return `yes to ${question}`;
}

export async function runBody(body: readonly Statement[] = [], scope: Scope, input: Flow): Promise<Flow> {
  let flow = input;
  for (const [index, statement] of body.entries()) {
    const next = STATEMENTS[statement.do](statement, enter(scope, `.${index}`), flow);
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

  ask({ keyed, checked }, { process: { world, isLost }, thread, address }, flow) {
    const question = `${thread.id} ${address} ${flow}${checked ? " checked" : ""}`;
    const options = { key: keyed && question, answer: checked && APPROVAL };
    const answer = world.isCalm ? approve(question) : interrupt(question, options);
    if (answer !== approve(question)) world.report("approvals", `'${question}' got the answer '${answer}'`);
    if (!isLost) thread.ledger.noteAnswer(question);
    return mix(flow, address);
  },

  spend: (_, { amount, isInTask }, flow) => mix(flow, "spend", isInTask ? "" : String(amount)),

  wait: (_, { process }, flow) => process.world.takeAWhile().then(() => flow),

  async whoami(_, { process, thread, address, isBare }, flow) {
    const id = isBare ? thread.id : await whoami();
    if (id !== thread.id) process.world.report("isolation", `${address} of ${thread.id} got the result of ${id}`);
    return flow;
  },

  task({ body, keyed, retry }, scope, flow) {
    const run = (_: string, input: Flow) => runBody(body, { ...scope, isInTask: true }, input);
    return task("group", run, { ...(keyed && { key: joinArguments }), retry: retry && RETRY })(scope.address, flow);
  },

  all: async (statement, scope, flow) => merge(flow, await Promise.all(startBranches(statement, scope, flow))),

  async race(statement, scope, flow) {
    const branches = startBranches(statement, scope, flow);
    if (branches.length === 0) return flow;
    const winner = await Promise.race(branches.map((branch, index) => branch.then(() => `branch ${index}`)));
    scope.thread.ledger.decide(scope.address, `${flow} ${scope.amount}`, scope.process, winner);
    const booked = await callEffect({}, enter(scope, "!"), mix(flow, "race", winner));
    return merge(booked, await Promise.all(branches));
  },

  async catch({ body, catchesAll }, scope, flow) {
    const inner: Scope = { ...scope, isInTask: true, catchesAll: catchesAll || scope.catchesAll };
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

/** Checks that code runs for the thread that its input came from. */
export function checkOwner({ process, thread, address, isBare }: Scope, { threadId, context }: Runtime<any>): void {
  const expected = isBare ? undefined : thread.id;
  if (threadId !== expected || context?.user !== expected)
    process.world.report("isolation", `${address} of ${thread.id} ran on ${threadId}, for ${context?.user}`);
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

function startBranches({ branches = [] }: Statement, scope: Scope, flow: Flow): Promise<Flow>[] {
  return branches.map((branch, index) => runBody(branch, enter(scope, "abcdef".charAt(index)), flow));
}

function enter(scope: Scope, name: string): Scope {
  return { ...scope, address: scope.address + name };
}

function joinArguments(address: string, flow: Flow): string {
  return `${address} ${flow}`;
}

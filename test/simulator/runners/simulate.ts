import { AsyncResource } from "node:async_hooks";
import "../clock.js";
import type { Snapshot } from "stepgraph";
import { toMs } from "../scenario.js";
import { User } from "../user.js";
import { type Violation, World } from "../world.js";
import { Caller, listQuestions } from "./caller.js";
import { Cluster } from "./cluster.js";
import { ALARM } from "./firings.js";
import type { Event, Scenario } from "./scenario.js";

/** How long an event waits for its points. */
const [POINTS_MS, FIRING_MS] = [2_000, 20_000];
const LOOK_MS = 1_000;
/** Longer than any wait, delay, effect or lease, and than a runner takes to try a thread again. */
const STALL_MS = 60_000;
/** After this long, every lease has expired, and the time of every start that was cancelled has passed. */
const SETTLE_MS = 17_000;
const QUIET_MS = 5_000;
const REQUESTS_PER_FIRING = 60;

/** Plays a scenario's events, lets the runners finish, and gives what went wrong. `trace` takes the events. */
export async function simulate(scenario: Scenario, trace?: string[]): Promise<Violation | undefined> {
  const calm = new World({ timing: scenario.timing, program: scenario.program }, true);
  const expected = await calm.run(() => new User(calm, "ann", []).run());
  if (calm.violation || !expected) return calm.violation;

  const cluster = new Cluster({ ...scenario, hasInbox: true }, trace);
  const [ann, bob] = [new Caller(cluster, "ann"), new Caller(cluster, "bob")];
  await cluster.run(async () => {
    for (const index of [0, 1]) cluster.startRunner(index);
    if (scenario.invoked) await bob.invoke(scenario.invoked === "dies");
    const playing = [];
    for (const event of scenario.events) {
      if (event.gap) await cluster.clock.sleep(toMs(event.gap));
      playing.push(play(cluster, event.thread ? bob : ann, event));
    }
    await Promise.all(playing);
    cluster.faults.lossy = undefined;
    cluster.trace(() => "the faults have stopped");
    await finish(cluster, [ann, bob]);
    await checkQuiet(cluster, [ann, bob]);
    for (const caller of [ann, bob]) await verify(cluster, caller, expected.effects);
    cluster.firings?.verify();
    await cluster.stopRunners();
  });
  return cluster.violation;
}

async function play(cluster: Cluster, caller: Caller, event: Event): Promise<void> {
  const { clock } = cluster;
  const { do: kind, points, nearDeadline, nearFiring } = event;
  if (kind === "answer") await caller.readWhen((snapshot) => listQuestions(snapshot).length > 0);
  const { wakeAt } = ((nearDeadline || kind === "endWait") && (await caller.readWhen((one) => one.wakeAt))) || {};
  if (wakeAt && nearDeadline)
    await clock.sleep(Math.max(wakeAt.getTime() - clock.date + clock.random.between(-12, 6), 0));
  const isFault = kind === "kill" || kind === "freeze" || kind === "drain" || kind === "cut";
  const happen = () => (isFault ? cluster.haveFault(event) : caller[kind](event));
  if (!points) return happen();
  await new Promise((resolve) => {
    let happening: Promise<void> | undefined;
    // What happens in a node's async context would be a part of that node, and of its process.
    const happenOnce = AsyncResource.bind(() => {
      happening ??= isFault ? happen() : Promise.resolve().then(happen);
      resolve(happening);
    });
    cluster.getThread(nearFiring ? ALARM : caller.threadId).schedule(nearFiring ? points % 4 : points - 1, happenOnce);
    clock.setTimer(happenOnce, nearFiring ? FIRING_MS : POINTS_MS);
  });
}

/** Waits until all runs have ended. A thread that is due gets no help, which would hide a wake-up that was lost. */
async function finish(cluster: Cluster, callers: readonly Caller[]): Promise<void> {
  const { clock } = cluster;
  for (let [before, changedAt] = ["", clock.now]; clock.now - changedAt < STALL_MS; await clock.sleep(LOOK_MS)) {
    const left = await Promise.all(callers.map((caller) => help(cluster, caller)));
    if (!left.includes(true)) return;
    const seqs = await Promise.all(callers.map(async ({ threadId }) => (await cluster.storage.head(threadId))?.seq));
    if (seqs.join() !== before) [before, changedAt] = [seqs.join(), clock.now];
  }
  cluster.report(
    "progress",
    `the threads stay ${callers.map(({ model }) => model.status).join(" and ")}, with work left`,
  );
}

/** Gives a thread what only a caller can, and tells whether it has anything left to do. */
async function help(cluster: Cluster, caller: Caller): Promise<boolean> {
  const { turns } = caller.model;
  const snapshot = await caller.read();
  const states = turns.all.flatMap(({ runIds }) => runIds.map((runId) => cluster.findMessage(runId)));
  const isLive = states.some((run) => run?.state === "queued" || run?.state === "running");
  const isCalled = states.some((run) => run?.state === "queued" && run.name === "~call");
  const [question] = listQuestions(snapshot);
  if (snapshot?.status === "paused" && !isCalled && !isDue(snapshot)) {
    const [name] = snapshot.waits[0]?.names ?? [];
    if (name) await caller.deliver({}, name);
    else if (question) await caller.answer({}, question);
  }
  return isLive || snapshot?.status === "paused" || snapshot?.status === "pending";
}

/** Whether the clock or its unread mail will wake a paused thread. */
function isDue({ wakeAt, waits, mail = [] }: Snapshot): boolean {
  return !!wakeAt || waits.some(({ names }) => mail.some(({ name }) => names?.includes(name)));
}

/** Idle runners leave the threads alone, and each makes about one query a second. */
async function checkQuiet(cluster: Cluster, callers: readonly Caller[]): Promise<void> {
  const count = () => ({ all: cluster.requests, own: callers.reduce((sum, { model }) => sum + model.requests, 0) });
  await cluster.clock.sleep(SETTLE_MS);
  const before = count();
  await cluster.clock.sleep(QUIET_MS);
  const after = count();
  const most = 3 * (QUIET_MS / 1000 + 1) + (cluster.firings ? 2 * REQUESTS_PER_FIRING : 0);
  if (after.own > before.own || after.all - before.all > most)
    cluster.report("progress", `idle runners have made ${after.all - before.all} requests`);
}

/** Checks a thread that has come to rest. `effects` are those of an undisturbed first turn. */
async function verify(cluster: Cluster, caller: Caller, effects: readonly string[]): Promise<void> {
  const { threadId, model } = caller;
  const done = cluster.getThread(threadId).ledger.listDone();
  const whole = new Set<string>();
  for (const turn of model.turns.all) {
    const { name, runIds, mayBeCancelled, hasFailed } = turn;
    const expected = effects.map((address) => name + address.slice(2));
    const skipped = expected.filter((address) => !done.includes(address));
    const added = done.filter((address) => address.startsWith(name) && !expected.includes(address));
    const results = await Promise.all(
      runIds.map((runId) => cluster.web.runner.result(runId).catch((error: unknown) => error)),
    );
    const isDone = !caller.isInvoked(name) && results[0].status === "done";
    if (isDone || !(mayBeCancelled || hasFailed)) whole.add(name);
    if (whole.has(name) && skipped.length > 0) cluster.report("effects", `${threadId} ${skipped} never happened`);
    if (added.length > 0)
      cluster.report("effects", `${threadId} ${added} happened, and does not in an undisturbed run`);
    if (!mayBeCancelled && results.some(({ code }) => code === "ABORTED"))
      cluster.report("stops", `${threadId} ${name} was cancelled, and nobody had asked for that`);
    for (const answer of model.waits.answers) {
      const { status, code, unusedAnswers } = results[runIds.indexOf(answer.runId ?? "")] ?? {};
      if (code === "INVALID_RESUME") answer.verdict = "refused";
      else if (status && !unusedAnswers) answer.verdict = "accepted";
    }
  }
  const unread = (await caller.read())?.mail?.map(({ data }) => String(data)) ?? [...model.waits.mail.keys()];
  model.turns.verify();
  model.waits.verify(unread, (address) => whole.has(address.slice(0, 2)), whole.size < model.turns.all.length);
}

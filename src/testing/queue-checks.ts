import assert from "node:assert/strict";
import type { Checkpointer } from "../durable/checkpointer.js";
import type { ThreadLog } from "../durable/log/thread-log.js";
import type { Message, NewMessage, QueueUpdate, ThreadQueue } from "../durable/log/thread-queue.js";
import { AWKWARD_TEXTS, type Checks, eventually } from "./check.js";
import { createAppend, createLease } from "./log-checks.js";

const NO_LIMIT = 1_000_000;
const LONG_AGO = 1_000;

function createMessage(id: string, rest?: Partial<NewMessage>): NewMessage {
  return {
    id,
    threadId: "t",
    name: "mail",
    graph: undefined,
    at: undefined,
    delayMs: 0,
    text: id,
    note: "",
    weight: 1,
    ...rest,
  };
}

/** Takes the thread, and lets go of it with one more record. */
async function commit(log: ThreadLog, update: QueueUpdate, threadId = "t"): Promise<boolean> {
  const lease = createLease("a", 60_000, threadId);
  const { seq = 0 } = (await log.acquire(lease)) ?? {};
  return log.append(lease, createAppend(seq + 1, ["text"], { status: "paused", release: true, ...update }));
}

async function listDue(queue: ThreadQueue, graphs = ["g"], withinMs = 0, limit = 100): Promise<string[]> {
  return (await queue.findDue({ graphs, withinMs, limit })).map(({ threadId }) => threadId);
}

const listIds = (messages: readonly { id: string }[]): string[] => messages.map(({ id }) => id);

const withQueue =
  (check: (queue: ThreadQueue, log: ThreadLog) => Promise<void>) => async (checkpointer: Checkpointer) => {
    const { log } = checkpointer["~threads"];
    assert(log.queue);
    await check(log.queue, log);
  };

/** The contract of {@link ThreadQueue}, and of the part that a log's writes have in it. */
export const QUEUE_CHECKS: Checks<Checkpointer> = {
  "a queue lists what is queued for all its threads, a page at a time": withQueue(async (queue) => {
    for (const round of [1, 2, 3])
      for (const threadId of AWKWARD_TEXTS.toReversed())
        await queue.post(createMessage(threadId + round, { threadId, graph: round === 1 ? "g" : undefined }), NO_LIMIT);
    for (const threadId of AWKWARD_TEXTS) await queue.withdraw({ id: `${threadId}2`, state: "read" });
    const texts: string[] = [];
    for (let after: Parameters<ThreadQueue["listQueued"]>[0] | undefined = { threadId: "", number: 0 }; after; ) {
      const page: readonly Message[] = await queue.listQueued(after, 3);
      assert(page.length <= 3);
      texts.push(...page.map(({ text }) => text));
      after = page.at(-1);
    }
    assert.deepEqual(
      texts,
      AWKWARD_TEXTS.flatMap((threadId) => [`${threadId}1`, `${threadId}3`]),
    );
  }),

  "a queue keeps mail exactly and in order, once for each id, for a thread that does not exist": withQueue(
    async (queue, log) => {
      for (const text of AWKWARD_TEXTS)
        assert.equal(await queue.post(createMessage(text, { name: text, note: text }), NO_LIMIT), "stored");
      assert.equal(await queue.post(createMessage("a", { threadId: "other" }), NO_LIMIT), "repeated");
      assert.equal((await log.acquire(createLease("a")))?.backlog, AWKWARD_TEXTS.length);
      await log.release(createLease("a"));
      assert.equal(await log.describe("t"), undefined);
      assert.equal(await log.create("t", {}), true);
      const mail = await queue.listMail("t", 0);
      assert.deepEqual(
        mail.map(({ id, name, text, note, state }) => [id, name, text, note, state]),
        AWKWARD_TEXTS.map((text) => [text, text, text, text, "queued"]),
      );
      assert.deepEqual(await queue.listMail("t", mail[1]?.number ?? 0), mail.slice(2));
      for (const name of AWKWARD_TEXTS) assert.equal((await queue.findNext("t", [name]))?.id, name);
    },
  ),

  "a backlog has a limit, and shrinks as messages are taken": withQueue(async (queue, log) => {
    const post = (id: string) => queue.post(createMessage(id, { weight: 4 }), 10);
    assert.equal(await queue.post(createMessage("huge", { weight: 11 }), 10), "full");
    assert.deepEqual([await post("1"), await post("2"), await post("3")], ["stored", "stored", "full"]);
    await commit(log, {
      changes: [
        { id: "1", state: "read" },
        { id: "1", state: "later", outcome: "why" },
      ],
    });
    await queue.withdraw({ id: "1", state: "withdrawn" });
    await queue.withdraw({ id: "2", state: undefined });
    assert.deepEqual(
      [await post("1"), await post("2"), await post("3"), await post("4")],
      ["repeated", "stored", "stored", "full"],
    );
    const [first, ...others] = await queue.findMessages(["1", "unknown"]);
    assert.deepEqual([first?.state, first?.outcome, others], ["later", "why", []]);
  }),

  "an append that takes a message which is not queued writes nothing": withQueue(async (queue, log) => {
    for (const id of ["run", "mail"]) await queue.post(createMessage(id), NO_LIMIT);
    await queue.withdraw({ id: "run", state: "cancelled" });
    const changes = [
      { id: "mail", state: "read" },
      { id: "run", state: "running", takes: true },
    ];
    assert.equal(await commit(log, { changes }), false);
    assert.equal(await log.head("t"), undefined);
    assert.deepEqual(listIds(await queue.listMail("t", 0)), ["mail"]);
  }),

  "a thread is due at its time, for its graph, while its lease is free": withQueue(async (queue, log) => {
    await commit(log, { wake: { graph: "g", at: LONG_AGO + 1 } }, "second");
    await commit(log, { wake: { graph: "h", at: LONG_AGO } }, "first");
    await commit(log, { wake: { graph: "g", at: Date.now() + 3_600_000 } }, "later");
    assert.deepEqual(await listDue(queue), ["second"]);
    assert.deepEqual(await listDue(queue, ["g", "h"], 7_200_000), ["first", "second", "later"]);
    assert.deepEqual(await listDue(queue, ["g", "h"], 0, 1), ["first"]);
    await log.acquire(createLease("b", 60_000, "second"));
    assert.deepEqual(await listDue(queue), []);
    await log.renew(createLease("b", 1, "second"));
    await eventually(async () => (await listDue(queue)).length === 1);
    await commit(log, {}, "second");
    assert.deepEqual(await listDue(queue), []);
  }),

  "a message makes its thread due if that awaits it, whichever came first": withQueue(async (queue, log) => {
    const wake = { graph: "g", awaits: ["paid"] };
    await commit(log, { wake });
    await queue.post(createMessage("1", { name: "shipped" }), NO_LIMIT);
    await queue.post(createMessage("2", { name: "start", graph: "g" }), NO_LIMIT);
    assert.deepEqual(await listDue(queue), []);
    await log.acquire(createLease("a"));
    await log.release(createLease("a"), { wake: {} });
    assert.deepEqual([await listDue(queue), listIds(await queue.listRequests("t", 5))], [["t"], ["2"]]);
    await commit(log, { wake });

    const threadIds = Array.from({ length: 40 }, (_, n) => `race ${n}`);
    const race = (threadId: string) => [
      commit(log, { wake }, threadId),
      queue.post(createMessage(threadId, { threadId, name: "paid" }), NO_LIMIT),
    ];
    await Promise.all(threadIds.flatMap(race));
    assert.deepEqual((await listDue(queue)).sort(), threadIds.sort());
  }),

  "a thread's messages go with it": withQueue(async (queue, log) => {
    await queue.post(createMessage("run", { graph: "g" }), NO_LIMIT);
    await log.acquire(createLease("a"));
    await log.remove(createLease("a"));
    assert.deepEqual([await queue.findMessages(["run"]), await listDue(queue)], [[], []]);
  }),
};

import assert from "node:assert/strict";
import type { Checkpointer } from "../durable/checkpointer.js";
import type { Append, Lease, LogHead, ThreadLog } from "../durable/log/thread-log.js";
import { AWKWARD_TEXTS, type Checks, eventually } from "./check.js";

export const createLease = (owner: string, ms = 60_000, threadId = "t"): Lease => ({ threadId, owner, ms });

export function createAppend(first: number, all: readonly string[], rest?: Partial<Append>): Append {
  const records = all.map((text, index) => ({ seq: first + index, text }));
  return { records, status: "pending", metadata: undefined, release: false, ...rest };
}

const withLog = (check: (log: ThreadLog) => Promise<void>) => (checkpointer: Checkpointer) =>
  check(checkpointer["~threads"].log);

/** The contract of {@link ThreadLog}, method by method. */
export const LOG_CHECKS: Checks<Checkpointer> = {
  "a log keeps texts exactly, and reads any range of them": withLog(async (log) => {
    const all = [...AWKWARD_TEXTS, "x".repeat(2 ** 21)];
    assert.deepEqual(omitClock(await log.acquire(createLease("a"))), { seq: 0, writer: "", metadata: {} });
    assert.equal(await log.append(createLease("a"), createAppend(1, all)), true);
    assert.equal(await log.append(createLease("a"), createAppend(all.length + 1, ["last"])), true);
    assert.deepEqual(await log.head("t"), { seq: all.length + 1, writer: "a", metadata: {} });
    assert.deepEqual(await log.read("t", 1, 500), createAppend(1, [...all, "last"]).records);
    assert.deepEqual(await log.read("t", 2, 3), createAppend(2, all.slice(1, 3)).records);
    assert.deepEqual(await log.read("t", 400, 500), []);
    assert.deepEqual(await log.read("other", 1, 500), []);
  }),

  "of many who claim a thread at once, one gets it": withLog(async (log) => {
    for (const threadId of ["t", "u", "v"]) {
      const heads = await Promise.all(
        [..."abcdefgh"].map((owner) => log.acquire(createLease(owner, 60_000, threadId))),
      );
      assert.equal(heads.filter(Boolean).length, 1);
    }
  }),

  "a lease ends with release, or with the append that says so": withLog(async (log) => {
    await log.acquire(createLease("a"));
    await log.append(createLease("a"), createAppend(1, ["one"]));
    await log.release(createLease("stranger"));
    assert.equal(await log.acquire(createLease("b")), undefined);
    await log.release(createLease("a"));
    assert.deepEqual(omitClock(await log.acquire(createLease("b"))), { seq: 1, writer: "a", metadata: {} });
    await log.append(createLease("b"), createAppend(2, ["two"], { release: true }));
    assert.equal(await log.append(createLease("b"), createAppend(3, ["late"])), false);
    assert.deepEqual(omitClock(await log.acquire(createLease("c"))), { seq: 2, writer: "b", metadata: {} });
  }),

  "an expired lease is lost only to another owner, and then fences out the old one": withLog(async (log) => {
    await log.acquire(createLease("a", 1));
    await log.acquire(createLease("clock", 5, "clock"));
    await eventually(() => log.acquire(createLease("later", 1, "clock")));
    assert.equal(await log.append(createLease("a", 1), createAppend(1, ["one"])), true);
    assert.equal(await log.renew(createLease("a")), true);
    assert.equal(await log.acquire(createLease("b")), undefined);
    await log.renew(createLease("a", 1));
    await eventually(() => log.acquire(createLease("b")));
    assert.equal(await log.renew(createLease("a")), false);
    assert.equal(
      await log.append(createLease("a"), createAppend(2, ["late"], { release: true, status: "done" })),
      false,
    );
    assert.equal(await log.remove(createLease("a")), false);
    await log.release(createLease("a"));
    assert.equal(await log.acquire(createLease("c")), undefined);
    assert.equal((await log.describe("t"))?.status, "pending");
    assert.deepEqual(await log.read("t", 1, 9), [{ seq: 1, text: "one" }]);
  }),

  "a claim alone makes no thread": withLog(async (log) => {
    await log.acquire(createLease("a"));
    await log.tag("t", { lost: true });
    assert.deepEqual([await log.head("t"), await log.describe("t")], [undefined, undefined]);
    assert.equal(await log.create("t", {}), false);
    await log.release(createLease("a"));
    await log.acquire(createLease("dead", 1));
    await eventually(() => log.create("t", { kept: true }));
    assert.equal(await log.append(createLease("dead"), createAppend(1, ["late"])), false);
    assert.deepEqual(await log.head("t"), { seq: 0, writer: "", metadata: { kept: true } });
  }),

  "truncate acts only on the record that it was shown": withLog(async (log) => {
    await log.acquire(createLease("a"));
    await log.append(createLease("a"), createAppend(1, ["one", "two", "three"]));
    await log.truncate("t", { seq: 2, text: "another" }, "whole");
    await log.truncate("unknown", { seq: 2, text: "two" }, "whole");
    assert.deepEqual(await log.read("t", 1, 9), createAppend(1, ["one", "two", "three"]).records);
    await log.truncate("t", { seq: 2, text: "two" }, "whole");
    await log.append(createLease("a"), createAppend(4, ["four"]));
    assert.deepEqual(await log.read("t", 1, 9), createAppend(2, ["whole", "three", "four"]).records);
  }),
};

function omitClock(head: LogHead | undefined): LogHead | undefined {
  return head && { seq: head.seq, writer: head.writer, metadata: head.metadata };
}

import assert from "node:assert/strict";
import type { Checkpointer } from "../durable/checkpointer.js";
import type { Append, Lease, ThreadLog } from "../durable/log/thread-log.js";
import { AWKWARD_TEXTS, type Checks, eventually } from "./check.js";

const lease = (owner: string, ms = 60_000, threadId = "t"): Lease => ({ threadId, owner, ms });

function texts(first: number, all: readonly string[], rest?: Partial<Append>): Append {
  const records = all.map((text, index) => ({ seq: first + index, text }));
  return { records, status: "pending", metadata: undefined, release: false, ...rest };
}

const onLog = (check: (log: ThreadLog) => Promise<void>) => (checkpointer: Checkpointer) =>
  check(checkpointer["~threads"].log);

/** The contract of {@link ThreadLog}, method by method. */
export const LOG_CHECKS: Checks<Checkpointer> = {
  "a log keeps texts exactly, and reads any range of them": onLog(async (log) => {
    const all = [...AWKWARD_TEXTS, "x".repeat(2 ** 21)];
    assert.deepEqual(await log.acquire(lease("a")), { seq: 0, writer: "", metadata: {} });
    assert.equal(await log.append(lease("a"), texts(1, all)), true);
    assert.equal(await log.append(lease("a"), texts(all.length + 1, ["last"])), true);
    assert.deepEqual(await log.head("t"), { seq: all.length + 1, writer: "a", metadata: {} });
    assert.deepEqual(await log.read("t", 1, 500), texts(1, [...all, "last"]).records);
    assert.deepEqual(await log.read("t", 2, 3), texts(2, all.slice(1, 3)).records);
    assert.deepEqual(await log.read("t", 400, 500), []);
    assert.deepEqual(await log.read("other", 1, 500), []);
  }),

  "of many who claim a thread at once, one gets it": onLog(async (log) => {
    for (const threadId of ["t", "u", "v"]) {
      const heads = await Promise.all([..."abcdefgh"].map((owner) => log.acquire(lease(owner, 60_000, threadId))));
      assert.equal(heads.filter(Boolean).length, 1);
    }
  }),

  "a lease ends with release, or with the append that says so": onLog(async (log) => {
    await log.acquire(lease("a"));
    await log.append(lease("a"), texts(1, ["one"]));
    await log.release(lease("stranger"));
    assert.equal(await log.acquire(lease("b")), undefined);
    await log.release(lease("a"));
    assert.deepEqual(await log.acquire(lease("b")), { seq: 1, writer: "a", metadata: {} });
    await log.append(lease("b"), texts(2, ["two"], { release: true }));
    assert.equal(await log.append(lease("b"), texts(3, ["late"])), false);
    assert.deepEqual(await log.acquire(lease("c")), { seq: 2, writer: "b", metadata: {} });
  }),

  "an expired lease is lost only to another owner, and then fences out the old one": onLog(async (log) => {
    await log.acquire(lease("a", 1));
    await log.acquire(lease("clock", 5, "clock"));
    await eventually(() => log.acquire(lease("later", 1, "clock")));
    assert.equal(await log.append(lease("a", 1), texts(1, ["one"])), true);
    assert.equal(await log.renew(lease("a")), true);
    assert.equal(await log.acquire(lease("b")), undefined);
    await log.renew(lease("a", 1));
    await eventually(() => log.acquire(lease("b")));
    assert.equal(await log.renew(lease("a")), false);
    assert.equal(await log.append(lease("a"), texts(2, ["late"], { release: true, status: "done" })), false);
    assert.equal(await log.remove(lease("a")), false);
    await log.release(lease("a"));
    assert.equal(await log.acquire(lease("c")), undefined);
    assert.equal((await log.describe("t"))?.status, "pending");
    assert.deepEqual(await log.read("t", 1, 9), [{ seq: 1, text: "one" }]);
  }),

  "a claim alone makes no thread": onLog(async (log) => {
    await log.acquire(lease("a"));
    await log.tag("t", { lost: true });
    assert.deepEqual([await log.head("t"), await log.describe("t")], [undefined, undefined]);
    assert.equal(await log.create("t", {}), false);
    await log.release(lease("a"));
    await log.acquire(lease("dead", 1));
    await eventually(() => log.create("t", { kept: true }));
    assert.equal(await log.append(lease("dead"), texts(1, ["late"])), false);
    assert.deepEqual(await log.head("t"), { seq: 0, writer: "", metadata: { kept: true } });
  }),

  "truncate acts only on the record that it was shown": onLog(async (log) => {
    await log.acquire(lease("a"));
    await log.append(lease("a"), texts(1, ["one", "two", "three"]));
    await log.truncate("t", { seq: 2, text: "another" }, "whole");
    await log.truncate("unknown", { seq: 2, text: "two" }, "whole");
    assert.deepEqual(await log.read("t", 1, 9), texts(1, ["one", "two", "three"]).records);
    await log.truncate("t", { seq: 2, text: "two" }, "whole");
    await log.append(lease("a"), texts(4, ["four"]));
    assert.deepEqual(await log.read("t", 1, 9), texts(2, ["whole", "three", "four"]).records);
  }),
};

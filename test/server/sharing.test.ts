import { END } from "stepgraph";
import { expect, it } from "vitest";
import { collect, failure } from "../helpers.js";
import { payments, refused, served, waiting } from "./support.js";

it("lets an approver find a thread, read it and answer it, and nothing else", async () => {
  const { graph, paid } = payments();
  const { handler, ann, bob, as, newThread } = await served({ pay: graph }, { allow: "all", discardPause: true });
  const id = await newThread();
  await ann.runs.wait(id, "pay", { input: { amount: 5 } });
  const [{ run_id }] = await ann.runs.list(id);
  await handler.share(id, "bob");

  expect(await bob.threads.search({ status: "interrupted" })).toMatchObject([{ thread_id: id, values: { amount: 5 } }]);
  expect((await bob.runs.join(id, run_id)).__interrupt__).toHaveLength(1);
  await refused(as("eve").threads.get(id), 404);
  const { checkpoint } = await bob.threads.getState(id);
  const others = [
    () => bob.runs.wait(id, "pay", { input: { amount: 9 } }),
    () => bob.runs.wait(id, "pay", { input: null }),
    () => bob.runs.wait(id, "pay", { command: { resume: true, update: { amount: 9 } } }),
    () => bob.runs.wait(id, "pay", { command: { resume: true }, multitaskStrategy: "interrupt" }),
    () => bob.runs.wait(id, "pay", { command: { goto: END } }),
    () => bob.runs.cancel(id, run_id),
    () => bob.runs.join(id, run_id, { cancelOnDisconnect: true }),
    () => bob.threads.updateState(id, { values: { amount: 9 } }),
    () => bob.threads.updateState(id, { values: null, asNode: END }),
    () => bob.threads.update(id, { metadata: { a: 1 } }),
    () => bob.threads.delete(id),
  ];
  for (const call of others) await refused(call(), 403, "Only an owner may");

  await bob.runs.wait(id, "pay", { command: { resume: true }, checkpoint });
  expect([paid, (await ann.runs.list(id)).length]).toEqual([[5], 2]);

  await handler.unshare(id, "bob");
  const [{ run_id: his }] = await ann.runs.list(id);
  for (const call of [() => bob.threads.get(id), () => bob.runs.join(id, his)]) await refused(call(), 404);
  expect(await bob.threads.search()).toEqual([]);
});

it("lets a second owner do all that the first can", async () => {
  const { graph, open, started } = waiting();
  const { handler, ann, bob, newThread } = await served({ graph });
  const id = await newThread();
  await handler.share(id, "bob", "owner");
  const { run_id } = await ann.runs.create(id, "graph", { input: { value: "hers" } });
  await started();
  await refused(bob.runs.wait(id, "graph", { input: {} }), 409, "busy");
  const following = collect<any>(bob.runs.joinStream(id, run_id));
  await bob.runs.cancel(id, run_id, true);
  expect((await following).at(-1).event).toBe("end");
  open();
  expect((await bob.runs.wait(id, "graph", { input: { value: "his" } })).log).toEqual(["his"]);
  await bob.threads.delete(id);
  await ann.threads.create({ threadId: id });
  await refused(bob.threads.get(id), 404);
});

it("sends a guest nothing more once the thread has been taken back", async () => {
  const { graph, open, started } = waiting();
  const { handler, ann, bob, newThread } = await served({ graph });
  const id = await newThread();
  await handler.share(id, "bob");
  const { run_id } = await ann.runs.create(id, "graph", { input: {} });
  await started();
  const [joined, stream] = [refused(bob.runs.join(id, run_id), 404), bob.runs.joinStream(id, run_id)];
  await stream.next();
  await handler.unshare(id, "bob");
  open();
  const events = await collect<any>(stream);
  expect([events.some(({ event }) => event === "updates"), events.at(-1).data.error]).toEqual([false, "NOT_FOUND"]);
  await joined;
});

it("refuses to share what does not exist, or in a role that does not", async () => {
  const { handler, newThread } = await served({ pay: payments().graph });
  await failure(() => handler.share("nope", "bob"), "UNKNOWN_THREAD", "'nope'");
  await failure(async () => handler.share(await newThread(), "bob", "admin" as any), "INVALID_OPTION", "approver");
  await failure(async () => handler.share(await newThread(), ""), "INVALID_OPTION", "The user");
});

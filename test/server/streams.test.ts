import { request as httpRequest } from "node:http";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { collect, saved, single } from "../helpers.js";
import { served, until, waiting } from "./support.js";

/** A graph that emits so many events of 10 kB, as fast as they are read. */
function chatty(count: number) {
  const progress = { sent: 0, signal: undefined as AbortSignal | undefined };
  const graph = single(async (_: any, { emit, signal }: any) => {
    progress.signal = signal;
    while (progress.sent < count && !signal.aborted) await emit([progress.sent++, "x".repeat(10_000)]);
  }).compile(saved());
  return { graph, progress };
}

describe("a client that disconnects", () => {
  it.each(["stream", "wait"])("cancels the run of its %s, and frees the thread", async (call) => {
    const { graph, signals, started, open } = waiting();
    const { ann, newThread, errors } = await served({ graph });
    const id = await newThread();
    const leave = new AbortController();
    const calling = ann.runs[call](id, "graph", { input: { value: 1 }, signal: leave.signal });
    const ended = (call === "stream" ? collect(calling) : calling).catch(() => {});
    await started();
    leave.abort();
    await ended;
    await until(() => signals[0]!.aborted).toBe(true);
    open();
    expect((await ann.runs.wait(id, "graph", { input: { value: 2 } })).log).toEqual([2]);
    expect((await ann.runs.list(id))[1].status).toBe("interrupted");
    expect(errors).toEqual([]);
  });

  it("leaves a resumable run going, and comes back to the events that it missed", async () => {
    const { graph, open } = waiting();
    const { ann, newThread, server } = await served({ graph });
    const options = { input: { value: 1 }, streamMode: ["custom", "updates"], streamResumable: true };
    const seen: string[] = [];
    const reconnecting = { reconnectDelayMs: () => 0, onReconnect: open };
    for await (const { id, event } of ann.runs.stream(await newThread(), "graph", { ...options, ...reconnecting })) {
      seen.push(`${id} ${event}`);
      if (event === "custom") server.closeAllConnections();
    }
    expect(seen).toEqual(["0 metadata", "1 custom", "2 updates"]);
  });

  it("is told how many events are no longer kept", async () => {
    const { ann, newThread } = await served({ graph: chatty(1_000).graph });
    const id = await newThread();
    const { run_id } = await ann.runs.create(id, "graph", { input: {}, streamMode: "custom" });
    await ann.runs.join(id, run_id);
    const [gap, ...events] = await collect<any>(ann.runs.joinStream(id, run_id));
    expect(gap.event).toBe("gap");
    expect([gap.data.missed + events.length, events.at(-1).data[0]]).toEqual([1_001, 999]);
  });
});

describe("a client that stalls", () => {
  it("holds its run back, and then loses nothing", async () => {
    const { graph, progress } = chatty(3_000);
    const { handler } = await served({ graph });
    const body = JSON.stringify({ assistant_id: "graph", input: {}, stream_mode: "custom" });
    const headers = { "x-user": "ann", "content-type": "application/json" };
    const response = await handler(new Request("http://localhost/runs/stream", { method: "POST", headers, body }));
    await until(() => progress.sent).toBeGreaterThan(0);
    for (let turn = 0; turn < 100; turn++) await new Promise(setImmediate);
    expect(progress.sent).toBeLessThan(1_500);
    const numbers = Array.from((await response.text()).matchAll(/^data: \[(\d+)/gm), ([, number]) => Number(number));
    expect(numbers).toEqual([...Array(3_000).keys()]);
  });

  it("is disconnected in the end, and its run is cancelled", async () => {
    // The host logs the error with which the stream ends.
    const log = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    const { graph, progress } = chatty(Infinity);
    const { url, server, ann, newThread } = await served({ graph }, { stallMs: 200 });
    const id = await newThread();
    const closed = new Promise((resolve) => server.once("request", ({ socket }) => socket.once("close", resolve)));
    const headers = { "x-user": "ann", "content-type": "application/json" };
    httpRequest(`${url}/threads/${id}/runs/stream`, { method: "POST", headers }, (response) => response.pause())
      .on("error", () => {})
      .end(JSON.stringify({ assistant_id: "graph", input: {}, stream_mode: "custom" }));
    await closed;
    await until(async () => (await ann.runs.list(id))[0].status).toBe("interrupted");
    expect(progress.signal?.aborted).toBe(true);
  });
});

import fc from "fast-check";
import { createHandler } from "stepgraph/server";
import { describe, expect, it } from "vitest";
import { failure, logs, saved, single } from "../helpers.js";
import { payments, refused, served } from "./support.js";

describe("what is not supported", () => {
  it("is said of each route", async () => {
    const { ann, newThread, url } = await served({ graph: single(logs).compile(saved()) });
    const id = await newThread();
    const calls = [
      () => ann.assistants.create({ graphId: "graph" }),
      () => ann.assistants.getSubgraphs("graph"),
      () => ann.assistants.delete("graph"),
      () => ann.threads.copy(id),
      () => ann.threads.count(),
      () => ann.threads.patchState(id, {}),
      () => ann.threads.joinStream(id).next(),
      () => ann.runs.createBatch([]),
      () => ann.runs.cancelMany({ threadId: id }),
    ];
    for (const call of calls) await refused(call(), 422, /^[A-Z]+ \/\S+ is not supported/);
    expect((await fetch(`${url}/other`, { headers: { "x-user": "ann" } })).status).toBe(404);
  });

  it("is said of each option, before anything runs", async () => {
    const { ann, newThread } = await served({ graph: single(logs).compile(saved()) });
    const id = await newThread();
    const run = (options: object) => () => ann.runs.create(id, "graph", { input: {}, ...options });
    const calls = {
      webhook: run({ webhook: "/hook" }),
      interrupt_before: run({ interruptBefore: "*" }),
      interrupt_after: run({ interruptAfter: ["a"] }),
      feedback_keys: run({ feedbackKeys: ["a"] }),
      on_completion: run({ onCompletion: "continue" }),
      "multitask_strategy 'rollback'": run({ multitaskStrategy: "rollback" }),
      "stream_mode 'debug'": run({ streamMode: ["values", "debug"] }),
      "config.tags": run({ config: { tags: ["a"] } }),
      "checkpoint.checkpoint_ns": run({ checkpoint: { checkpoint_ns: "a" } }),
      ttl: () => ann.threads.create({ ttl: 5 }),
      supersteps: () => ann.threads.create({ supersteps: [{ updates: [] }] }),
      values: () => ann.threads.search({ values: { a: 1 } }),
      include: () => ann.threads.get(id, { include: ["ttl"] }),
      subgraphs: () => ann.threads.getState(id, undefined, { subgraphs: true }),
      metadata: () => ann.threads.getHistory(id, { metadata: { step: 1 } }),
      "select 'size'": () => ann.threads.search({ select: ["size"] }),
    };
    for (const [name, call] of Object.entries(calls)) await refused(call(), 422, `${name} is not supported`);
    expect(await ann.threads.getHistory(id)).toEqual([]);
  });
});

describe("a bad request", () => {
  it("is a 4xx that names the cause", async () => {
    const { post, errors } = await served({ pay: payments().graph }, { maxBodyBytes: 2_000, recursionLimit: 50 });
    const run = (fields: object) => ({ assistant_id: "pay", input: { amount: 1 }, ...fields });
    const large = JSON.stringify(run({ metadata: { a: "é".repeat(1_000) } }));
    const chunked = (text: string) => ({ body: new Blob([text]).stream(), duplex: "half" });
    const cases: [unknown, number, string, object?][] = [
      ["{", 400, "not JSON"],
      ["[]", 422, "must be an object"],
      ["", 422, "assistant_id must be a string"],
      [`${"[".repeat(300)}${"]".repeat(300)}`, 422, "nests deeper"],
      [large, 413, "larger than 2000 bytes"],
      ["", 413, "larger than 2000 bytes", chunked(large)],
      [run({}), 415, "application/json", { headers: { "x-user": "ann", "content-type": "text/plain" } }],
      [run({ input: { amount: "1" } }), 422, "invalid 'amount'"],
      [run({ input: {} }), 422, "lacks 'amount'"],
      [run({ input: null }), 422, "nothing to carry on with"],
      [run({ stream_subgraphs: "yes" }), 422, "stream_subgraphs must be true or false"],
      [run({ config: { recursion_limit: 51 } }), 422, "at most 50"],
      [run({ config: { recursion_limit: 1.5 } }), 422, "config.recursion_limit must be a whole number from 1 up."],
      [run({ config: { recursion_limit: "x" } }), 422, "config.recursion_limit must be a whole number from 1 up."],
      [run({ config: [] }), 422, "config must be an object."],
      [run({ stream_mode: [1] }), 422, "stream_mode must be a string."],
      [run({ command: { goto: [{ input: 1 }] } }), 422, "command.goto must name a node."],
      [run({ constructor: 1 }), 422, "constructor is not supported."],
      [run({ input: null, command: { resume: true } }), 422, "without a thread"],
    ];
    for (const [body, status, text, init] of cases) {
      const response = await post("/runs/stream", body, init);
      expect([response.status, (await response.json()).message]).toEqual([status, expect.stringContaining(text)]);
    }
    const withBom = `\uFEFF${JSON.stringify(run({}), null, 2).replaceAll("\n", "\r\n")}`;
    for (const init of [{}, chunked(withBom)]) expect((await post("/runs/wait", withBom, init)).status).toBe(200);
    const unset = run({ webhook: "", feedback_keys: [], context: {}, durability: null, config: { tags: false } });
    expect((await post("/runs/wait", unset)).status).toBe(200);
    expect(errors).toEqual([]);
  });

  it("is read no further than the limit, and one that breaks off is a 400", async () => {
    const { handler } = await served({ pay: payments().graph }, { maxBodyBytes: 2_000 });
    const send = async (pull: (controller: ReadableStreamDefaultController) => void) => {
      const init = { method: "POST", headers: { "x-user": "ann" }, body: new ReadableStream({ pull }), duplex: "half" };
      return (await handler(new Request("http://localhost/runs/wait", init))).status;
    };
    expect(await send((controller) => controller.enqueue(new Uint8Array(500)))).toBe(413);
    expect(await send((controller) => controller.error(new Error("gone")))).toBe(400);
  });

  it.each([undefined, "all"] as const)("is never the server's error, with allow: %s", async (allow) => {
    const { handler, ann, errors } = await served({ pay: payments().graph }, { allow });
    await ann.runs.wait("t", "pay", { input: { amount: 1 }, ifNotExists: "create" });
    const fields = {
      "/threads": ["thread_id", "metadata", "if_exists"],
      "/threads/search": ["metadata", "ids", "status", "limit", "offset", "select", "sort_by"],
      "/assistants/search": ["name", "graph_id", "metadata", "select", "limit"],
      "/threads/t/history": ["limit", "before", "checkpoint", "select"],
      "/threads/t/state": ["values", "checkpoint", "checkpoint_id", "as_node"],
      "/threads/t/state/checkpoint": ["checkpoint", "select", "subgraphs"],
      "/threads/t/runs/wait": ["input", "command", "config", "checkpoint", "metadata", "stream_mode", "durability"],
    };
    const names = ["resume", "update", "goto", "node", "amount", "log", "graph_id", "checkpoint_id", "configurable"];
    const word = fc.constantFrom(...names, "__proto__", "toString", "__overwrite__", "pay", "", "\0", "\ud800", "..");
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(word, fc.constantFrom(null, true, 0, 1, -1, 1.5, 1e30)),
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(word, tie("value"), { maxKeys: 2 }),
      ),
    }));
    const request = fc
      .constantFrom(...Object.entries(fields))
      .chain(([path, keys]) =>
        fc.tuple(fc.constant(path), fc.dictionary(fc.constantFrom(...keys), value, { maxKeys: 2 })),
      );
    const answered = fc.asyncProperty(request, async ([path, fields]) => {
      const body = JSON.stringify(path.includes("runs") ? { assistant_id: "pay", ...fields } : fields);
      const headers = { "x-user": "ann", "content-type": "application/json" };
      const response = await handler(new Request(`http://localhost${path}`, { method: "POST", headers, body }));
      expect([response.status < 500, errors.splice(0)]).toEqual([true, []]);
    });
    await fc.assert(answered, { seed: 1, numRuns: 1_500 });
  });
});

it("refuses options that would leave it unsafe or useless", async () => {
  const valid = { graphs: { graph: single(logs).compile() }, authorize: () => undefined };
  const cases: [object, string][] = [
    [{ authorize: undefined }, "authorize must be a function"],
    [{ graphs: { graph: single(logs) } }, "graphs.graph must be a compiled graph"],
    [{ allow: { breakpoint: false } }, "'breakpoints'"],
    [{ allow: { edits: "false" } }, "allow.edits must be true or false"],
    [{ basepath: "/api" }, "'basePath'"],
  ];
  for (const [options, text] of cases)
    await failure(() => createHandler({ ...valid, ...options }), "INVALID_OPTION", text);
});

// What every host runs. It imports nothing, so that each can load the library in its own way. `hosts.test.ts` has the
// results that it must give.

/** `library` has all the exports that are used. `open` gives a checkpointer. `cutUrl` is a server that cuts connections. */
module.exports = async function runSuite(library, open, cutUrl) {
  const results = {};
  for (const [name, check] of Object.entries(CHECKS))
    results[name] = await check(library, open, cutUrl).catch((error) => `${error.stack}\n${error.cause?.stack}`);
  return results;
};

/** A graph of one node, whose writes go to `log`. */
const single = ({ list, START, StateGraph }, node, options, nodeOptions) =>
  new StateGraph({ log: list() }).addNode("only", node, nodeOptions).addEdge(START, "only").compile(options);

const CHECKS = {
  async graph({ lastValue, reducer, Send, START, StateGraph }) {
    const add = (sum, part) => sum + part;
    const graph = new StateGraph({ numbers: lastValue(), sum: reducer(add, () => 0) })
      .addNode("square", async ({ n }) => ({ sum: n * n }))
      .addConditionalEdges(START, ({ numbers }) => numbers.map((n) => new Send("square", { n })))
      .compile();
    return (await graph.invoke({ numbers: [1, 2, 3] })).values.sum;
  },

  async stream(library) {
    const graph = single(library, (_, { emit }) => {
      emit("half");
      return { log: ["whole"] };
    });
    const chunks = [];
    for await (const { data } of graph.stream({}, { streamMode: ["custom", "updates"] })) chunks.push(data);
    return chunks;
  },

  async pauseAndTask(library, open) {
    const { Command, interrupt, task } = library;
    let charges = 0;
    const charge = task("charge", async () => ++charges);
    const graph = single(library, async () => ({ log: [await charge(), interrupt("Ship?")] }), {
      checkpointer: open(),
    });
    const { interrupts } = await graph.invoke({}, { threadId: "pause" });
    const { values } = await graph.invoke(new Command({ resume: "yes" }), { threadId: "pause" });
    return [interrupts[0].value, ...values.log, charges];
  },

  async sleep(library, open) {
    const nap = (_, { sleep }) => {
      sleep(300);
      return { log: ["awake"] };
    };
    const graph = single(library, nap, { name: "nap", checkpointer: open() });
    const runner = library.createRunner({ graphs: { graph } });
    const { status, wakeAt } = await graph.invoke({}, { threadId: "sleep" });
    await new Promise((resolve) => setTimeout(resolve, wakeAt - Date.now() + 20));
    await runner.tick();
    return [status, ...(await graph.getState({ threadId: "sleep" })).values.log];
  },

  async agent({ Command, createAgent, jsonSchema, textOf, tool }, open) {
    const script = [
      { type: "tool-call", toolCallId: "1", toolName: "refund", input: '{"euros":49}' },
      { type: "text", text: "Done." },
    ];
    const model = {
      specificationVersion: "v3",
      provider: "script",
      modelId: "script",
      supportedUrls: {},
      doGenerate: async () => ({
        content: [script.shift()],
        finishReason: { unified: script.length > 0 ? "tool-calls" : "stop" },
        usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } },
        warnings: [],
      }),
    };
    const refund = tool({
      inputSchema: jsonSchema({ type: "object" }),
      needsApproval: true,
      execute: ({ euros }) => `Refunded ${euros}.`,
    });
    const agent = createAgent({ model, tools: { refund }, checkpointer: open() });
    const { status } = await agent.invoke({ messages: [{ role: "user", content: "Refund." }] }, { threadId: "agent" });
    const { messages } = (await agent.invoke(new Command({ resume: true }), { threadId: "agent" })).values;
    return [status, messages[2].content[0].output.value, textOf(messages[3])];
  },

  async handler(library, open) {
    const ask = (_, { interrupt }) => ({ log: [interrupt("Name?"), Uint8Array.of(1), structuredClone(new Set([2]))] });
    const graph = single(library, ask, { checkpointer: open() });
    const handler = library.createHandler({ graphs: { graph }, authorize: () => ({ owner: "ada" }) });
    const post = (path, body) =>
      handler(
        new Request(`http://localhost${path}`, { method: "POST", body: JSON.stringify(body), headers: JSON_TYPE }),
      );
    const { thread_id } = await (await post("/threads", {})).json();
    const events = await (await post(`/threads/${thread_id}/runs/stream`, { assistant_id: "graph", input: {} })).text();
    const answer = { assistant_id: "graph", command: { resume: "Ada" } };
    const { log } = await (await post(`/threads/${thread_id}/runs/wait`, answer)).json();
    await handler.drain();
    return [events.includes("Name?"), ...log];
  },

  // Under Jest and at Next.js's edge, what the platform makes is of another realm.
  async values(library, open) {
    const made = structuredClone({ date: new Date(5), map: new Map([[1, [{ a: 2 }]]]), set: new Set([3]), text: /x/g });
    const bytes = [new TextEncoder().encode("hi"), await crypto.subtle.digest("SHA-256", new Uint8Array(1))];
    const graph = single(library, () => ({ log: [made, ...bytes, new URL("http://localhost/")] }), {
      checkpointer: open(),
    });
    await graph.invoke({}, { threadId: "values" });
    const [{ date, map, set, text }, hi, digest, url] = (await graph.getState({ threadId: "values" })).values.log;
    return [date.getTime(), map.get(1), [...set], String(text), [...hi], digest.byteLength, url.href];
  },

  async network(library, _, cutUrl) {
    const countAttempts = async (url) => {
      let attempts = 0;
      const read = async () => {
        attempts++;
        await (await fetch(new URL(url))).text();
      };
      await single(library, read, {}, { retry: { maxAttempts: 2, initialMs: 1 } })
        .invoke({})
        .catch(() => {});
      return attempts;
    };
    const attempts = { malformed: await countAttempts("http://") };
    for (const cut of ["reset", "close", "garbage", "body", "gzip"])
      attempts[cut] = await countAttempts(`${cutUrl}/${cut}`);
    return attempts;
  },

  async storedError(library, open) {
    const { Command, interrupt, task } = library;
    const load = task("load", () => new URL("http://"));
    const node = async () => ({ log: [await load().catch((error) => error.name), interrupt("?")] });
    const graph = single(library, node, { checkpointer: open() });
    await graph.invoke({}, { threadId: "error" });
    return (await graph.invoke(new Command({ resume: 1 }), { threadId: "error" })).values.log;
  },
};

const JSON_TYPE = { "content-type": "application/json" };

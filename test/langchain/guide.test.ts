import { readFileSync } from "node:fs";
import * as tools from "@langchain/core/tools";
import * as langgraph from "@langchain/langgraph";
import * as prebuilt from "@langchain/langgraph/prebuilt";
import * as stepgraph from "stepgraph";
import * as langchain from "stepgraph/langchain";
import ts from "typescript";
import { expect, test } from "vitest";
import * as zod from "zod";
import { failure, saved, thread } from "../helpers.js";
import { lastText, listen, mockModel, type Reply, show } from "./support.js";

const MODULES: Record<string, unknown> = {
  "@langchain/core/tools": tools,
  "@langchain/langgraph": langgraph,
  "@langchain/langgraph/prebuilt": prebuilt,
  "stepgraph/langchain": langchain,
  stepgraph,
  zod,
};

/** Runs the first example after a heading, with values for what it declares. Gives its exports and what it logged. */
async function runExample(page: string, heading: string, declared: object, edit = (code: string) => code) {
  const text = readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), "utf8");
  const [, code] = new RegExp(`^#+ ${heading}$[^]*?^\`\`\`ts$([^]*?)^\`\`\``, "m").exec(text)!;
  const compilerOptions = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2023 };
  const { outputText } = ts.transpileModule(edit(code!), { compilerOptions });
  const exports: any = { logged: [] };
  const log = (...parts: unknown[]) => exports.logged.push(parts.join(" "));
  const scope = { ...declared, exports, require: (name: string) => MODULES[name], console: { log, warn: log } };
  await new Function(...Object.keys(scope), `return (async () => { ${outputText} })()`)(...Object.values(scope));
  return exports;
}

/** The guide's app, with a provider that looks an order up before it answers. */
async function support(hold?: (count: number) => Reply["hold"]) {
  const lookups: unknown[] = [];
  const schema = zod.object({ id: zod.number() });
  const findOrder = tools.tool((args) => lookups.push(args) && "Shipped", { name: "findOrder", schema });
  const { model, requests, dropped } = await mockModel("openai", (request, count) => {
    if (!request.tools) return { text: "orders" };
    if (lastText(request) === "Shipped") return { text: "It has shipped.", hold: hold?.(count) };
    return { calls: [{ id: `call${count}`, name: "findOrder", args: '{"id":7}' }] };
  });
  const declared = { model, findOrder, saver: new langgraph.MemorySaver(), ...saved() };
  const run = (heading: string, more = {}, edit?: (code: string) => string) =>
    runExample("from-langgraph", heading, { ...declared, ...more }, edit);
  return { run, lookups, requests, dropped };
}

const question = { messages: "Where is order 7?" };
const TURN = ["human: Where is order 7?", "ai: ", "tool: Shipped", "ai: It has shipped."];
const TOKENS = ["It ", "has ", "shipped."];
const resume = (answer: boolean) => new stepgraph.Command({ resume: answer });

test("the rewritten graph sends the provider the same requests as the old one", async () => {
  const [before, after] = [await support(), await support()];
  const [{ oldGraph }, { graph }] = [await before.run("Moving an app"), await after.run("Rewrite the graph")];
  const config = { configurable: { thread_id: "t" } };
  for (let turn = 0; turn < 2; turn++) {
    await oldGraph.invoke(question, config);
    const theirs = await oldGraph.invoke(new langgraph.Command({ resume: true }), config);
    await graph.invoke(question, thread);
    const { values } = await graph.invoke(resume(true), thread);
    expect({ ...values, messages: show(values.messages) }).toEqual({ ...theirs, messages: show(theirs.messages) });
  }
  expect(after.requests).toEqual(before.requests);
  expect(after.requests).toHaveLength(6);
});

test("a thread that waits for its review is imported, and takes the answer in the new graph", async () => {
  const { run, lookups, requests } = await support();
  const [{ oldGraph }, { graph }] = [await run("Moving an app"), await run("Rewrite the graph")];
  await oldGraph.invoke(question, { configurable: { thread_id: "t" } });
  expect((await run("Bring the threads", { oldGraph, graph })).logged).toEqual(["1 t imported"]);
  const { values } = await graph.invoke(resume(true), thread);
  expect([show(values.messages), values.sent, lookups.length, requests.length]).toEqual([TURN, true, 1, 3]);
  expect((await listen(graph, question, thread)).tokens).toEqual(TOKENS);
});

async function moveOneNode(app: Awaited<ReturnType<typeof support>>, options = "") {
  const skipClassify = (code: string) =>
    code
      .replace(/\.addNode\("classify"[\s\S]*?\n {2}\}\)|\.addEdge\(START, "classify"\)/g, "")
      .replace('"classify"', "START")
      .replace("checkpointer: saver", `checkpointer: saver, ${options}`);
  const { oldGraph } = await app.run("Moving an app", {}, skipClassify);
  return (await app.run("One node at a time", { rest: oldGraph })).graph;
}

test("the old graph streams and asks from within a node, and repeats nothing", async () => {
  const app = await support();
  const graph = await moveOneNode(app);
  for (const [turn, sent] of [false, true].entries()) {
    expect((await listen(graph, question, thread)).tokens).toEqual(TOKENS);
    expect((await graph.getState(thread)).interrupts).toMatchObject([{ value: { reply: "It has shipped." } }]);
    const { values, tokens } = await listen(graph, resume(sent), thread);
    expect([show(values.messages).slice(4 * turn), values.sent, tokens]).toEqual([TURN, sent, []]);
  }
  expect([app.lookups.length, app.requests.length]).toEqual([2, 6]);
});

test("a breakpoint of the old graph pauses the new one, until it is answered with true", async () => {
  const app = await support();
  const graph = await moveOneNode(app, 'interruptBefore: ["tools"]');
  expect((await graph.invoke(question, thread)).interrupts).toMatchObject([{ value: { next: ["tools"] } }]);
  await failure(graph.invoke(resume(false), thread), "INVALID_ANSWER");
  expect(app.lookups).toEqual([]);
  expect((await graph.invoke(resume(true), thread)).interrupts).toMatchObject([
    { value: { reply: "It has shipped." } },
  ]);
  expect([show((await graph.invoke(resume(true), thread)).values.messages), app.lookups.length]).toEqual([TURN, 1]);
});

test("the old graph is aborted with the run, and carries on where it was", async () => {
  const controller = new AbortController();
  const app = await support((count) => (count === 3 ? new Promise(() => controller.abort()) : undefined));
  const graph = await moveOneNode(app);
  await failure(graph.invoke(question, { ...thread, signal: controller.signal }), "ABORTED");
  await expect.poll(() => app.dropped.length).toBe(1);
  await graph.invoke(null, { ...thread, whenBusy: "wait" });
  expect(show((await graph.invoke(resume(true), thread)).values.messages)).toEqual(TURN);
  expect(app.lookups).toHaveLength(1);
});

test("the examples of the manual run", async () => {
  const calls = [{ id: "c", name: "refund", args: '{"cents":5000}' }];
  const { model, requests } = await mockModel("openai", (request) =>
    request.tools && request.messages.length === 1 ? { calls } : { text: "All done" },
  );
  await runExample("langchain", "Tools", { model });
  expect(lastText(requests.at(-1))).toBe("Refunded 5000 cents.");

  const checkout = tools.tool(() => "Paid", { name: "checkout", schema: zod.object({}) });
  const both = ["look", "checkout"].map((name) => ({ id: name, name, args: "{}" }));
  const shop = await mockModel("openai", () => ({ calls: both }));
  const { agent } = await runExample("langchain", "Routing after the tools", { model: shop.model, tools: [checkout] });
  expect([(await agent.invoke(question)).values.messages.at(-1).text, shop.requests.length]).toEqual(["Paid", 1]);

  const { answer } = await runExample("langchain", "When to pass the config", { model });
  const graph = new stepgraph.StateGraph({ messages: langchain.messages() })
    .addNode("a", answer)
    .addEdge(stepgraph.START, "a");
  expect((await listen(graph.compile(), question)).tokens).toEqual(["All ", "done"]);
});

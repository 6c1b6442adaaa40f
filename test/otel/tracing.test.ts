import { context, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import {
  Command,
  entrypoint,
  getRuntime,
  lastValue,
  MemoryCheckpointer,
  Send,
  START,
  StateGraph,
  task,
  typed,
} from "stepgraph";
import { createAgent } from "stepgraph/ai";
import { tracing } from "stepgraph/otel";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { playing, spy, thread, toCall, user } from "../ai/support.js";

const exporter = new InMemorySpanExporter();
const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
const tracer = provider.getTracer("test");
const state = { text: lastValue<string>() };
const hooks = [tracing()];

beforeEach(() => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(provider);
});
afterEach(() => {
  for (const api of [context, trace]) api.disable();
  exporter.reset();
});

const spans = (name?: string) => exporter.getFinishedSpans().filter((span) => !name || span.name === name);

/** The finished spans as an indented list, siblings in the order in which they ended. */
function tree(parent?: string, indent = ""): string[] {
  return spans()
    .filter((span) => span.parentSpanContext?.spanId === parent)
    .flatMap((span) => {
      const note = span.status.code === SpanStatusCode.ERROR ? ` (${span.attributes["error.type"]})` : "";
      const line = `${indent}${span.name}${note}${span.attributes["stepgraph.paused"] ? " (paused)" : ""}`;
      return [line, ...tree(span.spanContext().spanId, `${indent} `)];
    });
}

function single(
  node: (s: { text: string }, runtime: any) => any,
  options: object = {},
  compile: object = { hooks },
): any {
  return StateGraph.dynamic(state).addNode("a", node, options).addEdge(START, "a").compile(compile);
}

test.each(["invoke", "stream"])(
  "spans nest from the caller, through subgraphs, to those of a node (%s)",
  async (how) => {
    const fetchIt = task("fetch", async () => {
      await Promise.resolve();
      tracer.startSpan("http").end();
    });
    const graph = new StateGraph(state)
      .addNode(
        "inner",
        single(() => fetchIt(), {}, { hooks: [tracing()] }),
      )
      .addEdge(START, "inner")
      .compile({ name: "outer", hooks, checkpointer: new MemoryCheckpointer() });
    await tracer.startActiveSpan("request", async (span) => {
      if (how === "invoke") await graph.invoke({ text: "x" }, { threadId: "t" });
      else for await (const _ of graph.stream({ text: "x" }, { threadId: "t" }));
      span.end();
    });
    expect(tree()).toEqual(
      [
        "request",
        "run outer",
        "task inner",
        "attempt inner",
        "run inner",
        "task a",
        "attempt a",
        "task fetch",
        "attempt fetch",
        "http",
      ].map((name, depth) => " ".repeat(depth) + name),
    );
    expect(spans("attempt a")[0]!.attributes).toEqual({
      "stepgraph.thread.id": "t",
      "stepgraph.path": ["inner"],
      "stepgraph.task.name": "a",
      "stepgraph.task.kind": "node",
      "stepgraph.task.id": expect.any(String),
      "stepgraph.step": 1,
      "stepgraph.attempt": 1,
    });
  },
);

test("each attempt has its span, also one that never returns", async () => {
  const attempts = [() => Promise.reject(new Error("503")), () => new Promise(() => {}), () => {}];
  await single(() => attempts.shift()!(), { retry: { initialMs: 1 }, timeout: 50 }).invoke({ text: "x" });
  expect(tree()).toEqual(["run graph", " task a", "  attempt a (Error)", "  attempt a (NODE_TIMEOUT)", "  attempt a"]);
  expect(spans("attempt a")[0]!.events).toMatchObject([
    { name: "exception", attributes: { "exception.message": "503" } },
  ]);
});

test("a failure marks its attempt, its task and its run", async () => {
  await expect(single(() => new Promise(() => {}), { timeout: 5 }).invoke({ text: "x" })).rejects.toThrow("timed out");
  expect(tree()).toEqual(["run graph (NODE_TIMEOUT)", " task a (NODE_TIMEOUT)", "  attempt a (NODE_TIMEOUT)"]);
});

test("a pause is no error", async () => {
  const flow = entrypoint({ name: "flow", checkpointer: new MemoryCheckpointer(), hooks }, (_: number, { interrupt }) =>
    interrupt("?"),
  );
  await flow.invoke(1, { threadId: "t" });
  await flow.invoke(new Command({ resume: 2 }), { threadId: "t" });
  expect(tree()).toEqual([
    "run flow (paused)",
    " task flow (paused)",
    "  attempt flow",
    "run flow",
    " task flow",
    "  attempt flow",
  ]);
});

test("a handoff is neither an error nor a pause", async () => {
  const inner = single(() => new Command({ graph: Command.PARENT, update: { text: "y" } }), {}, {});
  await single((s) => inner.invoke(s)).invoke({ text: "x" });
  expect(tree().filter((line) => line.includes("("))).toEqual([]);
});

test("tasks that wait their turn, and runs at once, keep their own parents", async () => {
  const graph = new StateGraph(state)
    .addNode("a", () => new Promise<void>((resolve) => setImmediate(resolve)), { input: typed<number>() })
    .addConditionalEdges(START, () => [1, 2, 3].map((n) => new Send("a", n)))
    .compile();
  await Promise.all([1, 2].map(() => graph.invoke({ text: "x" }, { hooks, maxConcurrency: 1 })));
  const run = ["run graph", ...Array(3).fill([" task a", "  attempt a"]).flat()];
  expect(tree()).toEqual([...run, ...run]);
});

test("state is recorded only when asked for, as far as it is picked, and within a limit", async () => {
  const recorded = async (recordState: any, text = "secret") => {
    exporter.reset();
    await single((s) => ({ text: `${s.text}!` }), {}, { hooks: [tracing({ tracer, recordState })] }).invoke({ text });
    return spans().map(({ attributes }) => [attributes["stepgraph.input"], attributes["stepgraph.output"]]);
  };
  await recorded(undefined);
  expect(JSON.stringify(spans().map(({ attributes, events }) => [attributes, events]))).not.toContain("secret");
  const both = ['{"text":"secret"}', '{"text":"secret!"}'];
  expect(await recorded(true)).toEqual([both, [undefined, undefined], both]);
  expect((await recorded(Object.keys))[0]).toEqual(['["text"]', '["text"]']);
  expect((await recorded(true, "x".repeat(1e6)))[0]![0]).toHaveLength(16_385);
  expect((await recorded(() => JSON.parse("{")))[0]![0]).toMatch(/^\(not recorded: SyntaxError/);
});

test("with no provider, a run works and records nothing", async () => {
  trace.disable();
  const recordState = vi.fn();
  const graph = single(() => ({ text: "y" }), {}, { hooks: [tracing({ recordState })] });
  expect((await graph.invoke({ text: "x" })).values).toEqual({ text: "y" });
  expect(recordState).not.toHaveBeenCalled();
});

test("an unknown option is refused", () => {
  expect(() => tracing({ recordStates: true } as any)).toThrow("Did you mean 'recordState'?");
});

test("an agent's run and its tool calls follow the conventions for generative AI", async () => {
  const inner = createAgent({ model: playing("Found") });
  const tools = {
    ask: spy({ execute: async () => (await getRuntime().invoke(inner, user("Find"))).status }),
    broken: spy({ execute: () => Promise.reject(new RangeError("No")) }),
    pay: spy({ needsApproval: true }),
  };
  const model = Object.assign(
    playing({ content: ["ask", "broken", "nope", "pay"].map((name) => toCall(name)) }, "Done"),
    { provider: "google.generative-ai" },
  );
  const agent = createAgent({ model, tools, name: "support", hooks, checkpointer: new MemoryCheckpointer() });
  await agent.invoke(user("Hi"), thread);
  await agent.invoke(new Command({ resume: true }), thread);
  expect(
    tree()
      .filter((line) => /_/.test(line))
      .sort(),
  ).toEqual([
    "   invoke_agent",
    " execute_tool ask",
    " execute_tool broken (RangeError)",
    " execute_tool nope (Error)",
    " execute_tool pay",
    " execute_tool pay (paused)",
    "invoke_agent support",
    "invoke_agent support (paused)",
  ]);
  for (const { attributes } of spans("invoke_agent support"))
    expect(attributes).toMatchObject({
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": "support",
      "gen_ai.conversation.id": "t",
      "gen_ai.provider.name": "gcp.gemini",
      "gen_ai.request.model": model.modelId,
      "gen_ai.usage.input_tokens": 10,
      "gen_ai.usage.output_tokens": 5,
      "gen_ai.response.finish_reasons": ["stop"],
    });
  expect(spans("execute_tool ask")[0]!.attributes).toMatchObject({
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "ask",
    "gen_ai.tool.call.id": "call-ask",
    "gen_ai.tool.type": "function",
  });
});

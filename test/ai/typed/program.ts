// Compiled, never run: what tsc must accept and refuse, with either version of the AI SDK.
import { type LanguageModel, type ModelMessage, Output, tool, type UIMessage } from "ai";
import { Command, END, type Frozen, lastValue, list, MemoryCheckpointer, START, StateGraph, typed } from "stepgraph";
import {
  type AgentStep,
  createAgent,
  fromChat,
  handoff,
  type Message,
  messages,
  modelNode,
  modelRetry,
  removeMessage,
  sumUsage,
  type ToolState,
  toChatResponse,
  toolNode,
  toolRequest,
  toolRouter,
} from "stepgraph/ai";
import { scriptedModel } from "stepgraph/testing";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<A>(value: A): { is<B>(...wrong: Same<A, B> extends true ? [] : [never]): void };
declare const model: LanguageModel;
declare const history: ModelMessage[];
declare const sent: UIMessage[];

const tools = { pay: tool({ inputSchema: z.object({ n: z.number() }), needsApproval: true, execute: ({ n }) => n }) };
const thread = { threadId: "t" };
const state = { messages: messages() };

const plain = createAgent({ model, tools, system: "Be brief.", temperature: 0 });
const done = await plain.invoke({ messages: [{ role: "user", content: "Hi" }] });
typeOf(done.status).is<"done">();
typeOf(done.values.messages).is<Frozen<Message[]>>();
await plain.invoke({ messages: history });
await plain.invoke(done.values);
await plain.invoke({ messages: [...done.values.messages, { role: "user", content: [{ type: "text", text: "Hi" }] }] });
// @ts-expect-error no such role
await plain.invoke({ messages: [{ role: "human", content: "Hi" }] });
// @ts-expect-error no output was asked for
done.values.output;
// @ts-expect-error no such option
createAgent({ model, prompt: "Be brief." });

const saved = createAgent({ model, tools, checkpointer: new MemoryCheckpointer() });
const run = await saved.invoke(new Command({ resume: true }), thread);
if (run.status === "paused") typeOf(run.interrupts[0]!.value.toolName).is<string>();
await saved.updateState(thread, { messages: [removeMessage("1")] });
// @ts-expect-error an approval takes true or false
await saved.invoke(new Command({ resume: "yes" }), thread);
// @ts-expect-error no threadId
await saved.invoke({ messages: history });
await saved.invoke(await fromChat({ messages: sent, trigger: "submit-message" }), thread);
toChatResponse(saved.stream(await fromChat(sent), { ...thread, streamMode: "messages" }));
toChatResponse(plain.stream({ messages: history }, { streamMode: ["messages", "custom"] }), {
  include: ({ path }) => path.length === 0,
});
// @ts-expect-error there would be nothing to show
toChatResponse(plain.stream({ messages: history }));

const asking = createAgent({ model, tools, answer: typed<boolean | string>(), checkpointer: new MemoryCheckpointer() });
await asking.invoke(new Command({ resume: "Ada" }), thread);

const structured = createAgent({
  model,
  output: Output.object({ schema: z.object({ city: z.string() }) }),
  context: z.object({ name: z.string() }),
  system: (_, { context }) => `Help ${context.name}.`,
  prepare: (s) => ({ messages: s.messages.slice(-10) }),
});
const { values } = await structured.invoke({ messages: history }, { context: { name: "Ada" } });
typeOf(values.output).is<{ readonly city: string } | undefined>();
// @ts-expect-error no context
await structured.invoke({ messages: history });

const triage = createAgent({ model, tools: { ...tools, toBilling: handoff("billing") } });
const team = new StateGraph(state)
  .addNode("triage", triage)
  .addNode("billing", plain)
  .addEdge(START, "triage")
  .compile();
await team.invoke({ messages: history });
// @ts-expect-error the handoff names no node
new StateGraph(state).addNode("triage", triage).addEdge(START, "triage").compile();
// @ts-expect-error nothing hands over to billing
new StateGraph(state).addNode("triage", plain).addNode("billing", plain).addEdge(START, "triage").compile();

const rate = tool({ inputSchema: z.object({ stars: z.number() }), execute: (update) => new Command({ update }) });
const own = new StateGraph(
  { ...state, stars: lastValue<number>().optional() },
  { context: typed<{ name: string }>(), events: z.string() },
)
  .addNode("model", modelNode({ model, tools, system: (s, { context }) => `${s.stars} ${context.name}` }), {
    retry: modelRetry,
  })
  .addNode("tools", toolNode({ ...tools, rate }), { input: toolRequest })
  .addNode("trim", (s) => ({ messages: s.messages.slice(0, -10).map(({ id }) => removeMessage(id)) }))
  .addNode("greet", () => ({ messages: [{ role: "assistant", content: "Bye" }] }))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolRouter(tools, "tools", "trim"))
  .addEdge("tools", "model")
  .addEdge("trim", "greet")
  .addEdge("greet", END)
  .compile({ checkpointer: new MemoryCheckpointer() });
await own.invoke({ messages: history }, { ...thread, context: { name: "Ada" } });

const withModel = new StateGraph(state).addNode("model", modelNode({ model })).addEdge(START, "model");
const guarded = withModel
  .addNode("tools", toolNode(tools), { input: toolRequest, ask: typed<{ toolName: string }>(), answer: z.boolean() })
  .addConditionalEdges("model", toolRouter(tools, "tools"));
guarded.compile({ checkpointer: new MemoryCheckpointer() });
// @ts-expect-error the router names no node
withModel.addConditionalEdges("model", toolRouter(tools, "tool")).compile();
// @ts-expect-error a tool node needs its input option
withModel.addNode("tools", toolNode(tools));
// @ts-expect-error the tool writes a key that the state lacks
withModel.addNode("tools", toolNode({ rate }), { input: toolRequest });

await saved.invoke(new Command({ resume: { approved: false, reason: "Too much" } }), thread);
typeOf(sumUsage(done.values.messages).totalTokens).is<number>();
const lastReason: string | undefined = done.values.messages.at(-1)?.finishReason;

const refused = { stopWhen: () => true };
// @ts-expect-error also in a spread
createAgent({ model, ...refused });
// @ts-expect-error a typo
createAgent({ model, temprature: lastReason });
// @ts-expect-error an option of streamText
createAgent({ model, onChunk() {} });
// @ts-expect-error prepare chooses among the tools, and gives none
createAgent({ model, prepare: () => ({ tools, temperature: 0 }) });
// @ts-expect-error a model node runs no tools
modelNode({ model, experimental_onToolCallStart() {} });
createAgent({
  model,
  tools,
  experimental_repairToolCall: async ({ toolCall }) => toolCall,
  experimental_onToolCallStart: ({ toolCall }) => console.log(toolCall.toolName),
  onFinish: ({ steps }) => console.log(steps.length),
});

const keys = { cart: list<string>(), owner: z.string(), turns: lastValue<number>().default(0) };
const createTools = ({ read }: ToolState<Pick<typeof keys, "cart">>) => ({
  count: tool({ inputSchema: z.object({}), execute: () => read().cart.length }),
});
const stamp: AgentStep<typeof keys> = (s) => ({ turns: s.turns + 1 });
const shop = createAgent({
  model,
  state: keys,
  context: z.object({ isAdmin: z.boolean() }),
  system: (s) => `Serve ${s.owner.toUpperCase()}.`,
  tools: (access) => ({
    ...createTools(access),
    toBilling: handoff("billing"),
    add: tool({
      inputSchema: z.object({ item: z.string() }),
      execute({ item }) {
        typeOf(access.read().owner).is<string>();
        access.write({ cart: [item] });
        // @ts-expect-error no such key
        access.write({ basket: [item] });
        // @ts-expect-error a list of strings
        access.write({ cart: [1] });
      },
    }),
  }),
  beforeModel: {
    stamp,
    guard: (s, { context }) => (context.isAdmin || s.cart.length < 9 ? undefined : new Command({ goto: END })),
  },
  afterModel: {
    log: (s) => console.log(s.messages.length),
    again: async () => new Command({ goto: "model", update: { messages: [{ role: "user", content: "Again" }] } }),
  },
  limits: { tokens: 1_000 },
  summarize: { maxTokens: 500 },
  interruptBefore: ["guard", "again", "tools"],
  checkpointer: "inherit",
});
const shopping = await shop.invoke({ messages: history, owner: "Ada" }, { context: { isAdmin: true } });
typeOf(shopping.values.cart).is<Frozen<string[]>>();
typeOf(shopping.values.owner).is<string>();
typeOf(shopping.values.spent.tokens).is<number>();
// @ts-expect-error the owner is required
await shop.invoke({ messages: history }, { context: { isAdmin: true } });
// @ts-expect-error the counts are no input
await shop.invoke({ messages: history, owner: "Ada", spent: shopping.values.spent }, { context: { isAdmin: true } });
// @ts-expect-error it has no limits
done.values.spent;
// @ts-expect-error no such limit
createAgent({ model, limits: { tokens: 1, calls: 1 } });
// @ts-expect-error the key is the agent's own
createAgent({ model, state: { messages: z.string() } });
// @ts-expect-error these tools need a cart
createAgent({ model, tools: createTools });
// @ts-expect-error this step needs more keys
createAgent({ model, beforeModel: { stamp } });
// @ts-expect-error the wrong type
createAgent({ model, state: keys, beforeModel: { wrong: () => ({ turns: "one" }) } });
// @ts-expect-error no such key
createAgent({ model, state: keys, afterModel: { wrong: () => ({ turns: 1, trns: 1 }) } });
// @ts-expect-error there are no calls yet
createAgent({ model, beforeModel: { wrong: () => new Command({ goto: "tools" }) } });
// @ts-expect-error no such step
createAgent({ model, beforeModel: { guard() {} }, interruptBefore: ["gard"] });
// @ts-expect-error the tool writes a key that the agent lacks
createAgent({ model, tools: { rate } });
createAgent({ model, tools: { rate }, state: { stars: lastValue<number>().optional() } });

const reviewed = createAgent({
  model,
  ask: typed<string>(),
  answer: z.number(),
  afterModel: { review: (_, { interrupt }) => typeOf(interrupt("Stars?")).is<number>() },
  checkpointer: new MemoryCheckpointer(),
});
await reviewed.invoke(new Command({ resume: 5 }), thread);

const leaving = createAgent({
  model,
  beforeModel: { away: () => new Command({ graph: Command.PARENT, goto: "desk" }) },
});
const withLeaving = new StateGraph(state).addNode("agent", leaving).addEdge(START, "agent");
withLeaving.addNode("desk", plain).compile();
// @ts-expect-error the step names no node
withLeaving.compile();

const steered = createAgent({
  model,
  name: "steered",
  inbox: { note: z.string() },
  beforeModel: {
    steer(_, { receive }) {
      const mail = receive("note", { deadline: 0 });
      // @ts-expect-error no such mail
      receive("nite");
      return mail && { messages: [{ role: "user", content: mail.data }] };
    },
  },
  checkpointer: new MemoryCheckpointer(),
});
await steered.deliver({ name: "note", data: "Be quick" }, thread);
// @ts-expect-error a note is a text
await steered.deliver({ name: "note", data: 1 }, thread);
// @ts-expect-error an agent with an inbox needs a name
createAgent({ model, inbox: { note: z.string() }, checkpointer: new MemoryCheckpointer() });

// A scripted model is a model, under either version.
createAgent({ model: scriptedModel([{ tool: "pay" }, (prompt) => `${prompt.length}`]) });

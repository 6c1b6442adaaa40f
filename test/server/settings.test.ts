import { list, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { createHandler } from "stepgraph/server";
import { expect, it } from "vitest";
import { z } from "zod";
import { failure } from "../helpers.js";
import { refused, served } from "./support.js";

const settings = z.strictObject({ model: z.enum(["small", "large"]).default("small"), note: z.string().optional() });

const createGraph = () =>
  new StateGraph({ log: list<string>() }, { context: z.object({ label: z.string() }) })
    .addNode("before", (_, { context }) => ({ log: [context.label] }))
    .addNode("after", (_, { context, interrupt }) => ({ log: interrupt("?") ? [context.label] : [] }))
    .addEdge(START, "before")
    .addEdge("before", "after")
    .compile({ checkpointer: new MemoryCheckpointer() });

function configured(graph = createGraph()) {
  return served(
    { graph },
    {
      authorize: ({ headers }) => ({ owner: headers.get("x-user")!, user: { tenant: "acme" } }),
      settings: { graph: settings },
      context: {
        graph: async ({ owner, threadOwner, user, settings }: any) => ({
          label: `${owner} for ${threadOwner} of ${user.tenant}: ${settings.model}`,
        }),
      },
    },
  );
}

it.each([{ context: { model: "large" } }, { config: { configurable: { model: "large" } } }])(
  "makes the context from %j, also after a pause and on another server",
  async (sent) => {
    const graph = createGraph();
    const [first, second] = [await configured(graph), await configured(graph)];
    const id = await first.newThread();
    await first.ann.runs.wait(id, "graph", { input: {}, ...sent });
    await second.ann.runs.wait(id, "graph", { command: { resume: true } });
    const { log } = await second.ann.runs.wait(id, "graph", { input: {} });
    expect(log).toEqual(["large", "large", "small"].map((model) => `ann for ann of acme: ${model}`));
  },
);

it("gives an approver's run the owner's settings, which the approver cannot change", async () => {
  const { handler, ann, bob, newThread } = await configured();
  const id = await newThread();
  await ann.runs.wait(id, "graph", { input: {}, context: { model: "large" } });
  await handler.share(id, "bob");
  const command = { resume: true };
  await refused(bob.runs.wait(id, "graph", { command, context: { model: "small" } }), 403, "change its settings");
  expect((await bob.runs.wait(id, "graph", { command })).log[1]).toBe("bob for ann of acme: large");
});

it("describes its settings, and refuses others before anything runs", async () => {
  const { ann, newThread } = await configured();
  expect((await ann.assistants.getSchemas("graph")).context_schema.properties.model.enum).toEqual(["small", "large"]);
  const id = await newThread();
  const run = (sent: object) => ann.runs.wait(id, "graph", { input: {}, ...sent });
  await refused(run({ context: { model: "huge" } }), 422, /settings are invalid.*at model/);
  await refused(run({ context: { label: "root" } }), 422, "label");
  await refused(run({ context: { note: "x".repeat(2_000) } }), 422, "below 2000 characters");
  await refused(run({ context: { model: "small" }, config: { configurable: { model: "large" } } }), 422, "'model'");
  expect(await ann.threads.getHistory(id)).toEqual([]);
});

it("types the seed and the context, and refuses settings that would reach no run", async () => {
  const base = { graphs: { graph: createGraph() }, authorize: () => ({ owner: "ann", user: { tenant: "acme" } }) };
  createHandler({
    ...base,
    settings: { graph: settings },
    context: { graph: ({ user, settings }) => ({ label: user.tenant + settings.model.toUpperCase() }) },
  });
  // @ts-expect-error The context lacks its label.
  createHandler({ ...base, context: { graph: () => ({}) } });
  await failure(() => createHandler({ ...base, settings: { graph: settings } }), "INVALID_OPTION", "context.graph");
  // @ts-expect-error There is no such graph.
  await failure(() => createHandler({ ...base, discardPause: { grahp: true } }), "INVALID_OPTION", "'graph'");
});

import { DurableObject } from "cloudflare:workers";
import * as postgres from "stepgraph/postgres";
import { runConformance } from "./conformance.mjs";
import * as library from "./library.mjs";
import runOnPostgres from "./postgres.cjs";
import runSuite from "./suite.cjs";

const { createHandler, createRunner, interrupt, list, MemoryCheckpointer, SqliteCheckpointer, START, StateGraph } =
  library;

const builder = new StateGraph({ log: list() })
  .addNode("work", async () => {
    await scheduler.wait(100);
    return { log: ["worked"] };
  })
  .addNode("ask", () => ({ log: [interrupt("Name?")] }))
  .addEdge(START, "work")
  .addEdge("work", "ask");

// Outside a request, a worker may not draw random values, set a timer or make an AbortController.
const graph = builder.compile({ name: "graph", checkpointer: new MemoryCheckpointer(), leaseMs: 600 });
const runner = createRunner({ graphs: { graph } });
const authorize = () => ({ owner: "ada" });
const handler = createHandler({ graphs: { graph }, authorize, basePath: "/worker" });

export class Threads extends DurableObject {
  checkpointer = new SqliteCheckpointer(this.ctx.storage);
  graph = builder.compile({ name: "graph", checkpointer: this.checkpointer });
  handler = createHandler({ graphs: { graph: this.graph }, authorize, basePath: "/object" });

  fetch(request) {
    return this.handler(request);
  }

  runSuite() {
    return runSuite(library, () => new SqliteCheckpointer(this.ctx.storage), this.env.CUT_URL);
  }

  runOnPostgres() {
    return runOnPostgres(library, postgres, this.env);
  }

  async overfill() {
    const thread = { threadId: "full" };
    await this.graph.invoke({}, thread);
    const code = await this.graph.updateState(thread, { log: ["x".repeat(3e6)] }).catch((error) => error.code);
    return [code, (await this.graph.getState(thread)).values];
  }

  runConformance() {
    return runConformance(() => this.ctx.storage.deleteAll().then(() => this.ctx.storage));
  }
}

const napping = new StateGraph({ log: list() })
  .addNode("nap", (_, { sleep }) => {
    sleep(300);
    return { log: ["awake"] };
  })
  .addEdge(START, "nap");

export class Sleeper extends DurableObject {
  graph = napping.compile({ name: "nap", checkpointer: new SqliteCheckpointer(this.ctx.storage) });

  async run(input) {
    const { status, wakeAt } = await this.graph.invoke(input, { threadId: "only", whenBusy: "wait" });
    if (wakeAt) await this.ctx.storage.setAlarm(wakeAt);
    return status;
  }

  alarm() {
    return this.run(null);
  }

  async read() {
    return (await this.graph.getState({ threadId: "only" })).values;
  }
}

const ROUTES = {
  "/postgres": (env) => runOnPostgres(library, postgres, env),
  "/postgres-in-object": (env) => env.THREADS.getByName("postgres").runOnPostgres(),
  "/overfill": (env) => env.THREADS.getByName("full").overfill(),
  "/sleep": (env) => env.SLEEPER.getByName("one").run({}),
  "/sleeper": (env) => env.SLEEPER.getByName("one").read(),
  "/suite": (env) => runSuite(library, () => new MemoryCheckpointer(), env.CUT_URL),
  "/suite-in-object": (env) => env.THREADS.getByName("suite").runSuite(),
  "/conformance": (env) => env.THREADS.getByName("conformance").runConformance(),
  "/path": async () => new SqliteCheckpointer("threads.db"),
  "/turn": async (_, threadId) => (await graph.invoke({}, { threadId, whenBusy: "wait", discardPause: true })).values,
  // Its run is dropped with the request, while it holds the thread.
  "/leave": async (_, threadId) => {
    void graph.invoke({}, { threadId });
    await scheduler.wait(10);
    return null;
  },
  "/queue": async (_, threadId) => {
    const run = await runner.start("graph", {}, { threadId });
    await runner.tick();
    return (await run.result()).status;
  },
};

export default {
  async fetch(request, env, ctx) {
    const { pathname, search } = new URL(request.url);
    if (pathname.startsWith("/worker")) return handler(request, env, ctx);
    if (pathname.startsWith("/object")) return env.THREADS.getByName("server").fetch(request);
    return Response.json(await ROUTES[pathname](env, search).catch((error) => `${error.code}: ${error.message}`));
  },
};

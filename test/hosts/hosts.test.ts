// Runs the programs of this folder on the real hosts, with the packed package.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { builtinModules, createRequire } from "node:module";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Client } from "@langchain/langgraph-sdk";
import { build } from "esbuild";
import { checkpointerConformance, queueConformance, storeConformance } from "stepgraph/testing";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { findHost, HOSTS, install, lacksHosts, pack, run, USER_ENV } from "../support/package.js";
import { lacksPostgres, startPostgres, type TestPostgres } from "../support/postgres.js";
import { lacksNode, otherNodes } from "../support/programs.js";

const EXPECTED = {
  graph: 14,
  stream: ["half", { log: ["whole"] }],
  pauseAndTask: ["Ship?", 1, "yes", 1],
  sleep: ["paused", "awake"],
  agent: ["paused", "Refunded 49.", "Done."],
  handler: [true, "Ada", "AQ==", [2]],
  values: [5, [{ a: 2 }], [3], "/x/g", [104, 105], 32, "http://localhost/"],
  network: { malformed: 1, reset: 2, close: 2, garbage: 2, body: 2, gzip: 2 },
  storedError: ["TypeError", 1],
};
const CONFORMS = {
  passed: [checkpointerConformance, queueConformance, storeConformance].flatMap((suite) => suite(vi.fn())).length,
  failed: [],
};

/** The ways in which a server can cut a connection, by the path that asks for each. */
const CUTS: Record<string, (socket: Socket) => void> = {
  "/reset": (socket) => socket.resetAndDestroy(),
  "/close": (socket) => socket.end(),
  "/garbage": (socket) => socket.end("hello\r\n\r\n"),
  "/body": (socket) => socket.end("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n"),
  "/gzip": (socket) => {
    socket.write("HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\ncontent-length: 99\r\n\r\n");
    socket.end(gzipSync("text").subarray(0, 12));
  },
};

describe.skipIf(lacksHosts() || lacksPostgres())("the packed package", { timeout: 240_000 }, () => {
  const cutter = createServer((socket) =>
    socket.on("error", () => {}).once("data", (request) => CUTS[String(request).split(" ")[1]!]!(socket)),
  );
  let postgres: TestPostgres;
  let project: string;
  let env: Record<string, string>;

  beforeAll(async () => {
    // Within this folder, so that it finds the hosts' packages.
    mkdirSync(join(HOSTS, ".cache"), { recursive: true });
    project = mkdtempSync(join(HOSTS, ".cache/project-"));
    await install(project, await pack(project));
    cpSync(join(HOSTS, "programs"), project, { recursive: true });
    await once(cutter.listen(0, "127.0.0.1"), "listening");
    postgres = await startPostgres(["fsync=off"]);
    env = {
      DATABASE_URL: postgres.url,
      CUT_URL: `http://127.0.0.1:${(cutter.address() as AddressInfo).port}`,
      EXPECTED: JSON.stringify(EXPECTED),
    };
  });
  afterAll(() => {
    cutter.close();
    rmSync(project, { recursive: true });
    return postgres.stop();
  });

  const runJson = async (...command: string[]) => JSON.parse((await run(project, command, env)).stdout);
  const post = async (url: string | URL) => (await fetch(url, { method: "POST" })).json();

  /** Pauses a thread by a stream, and gives the way to answer it. */
  async function pauseOverHttp(apiUrl: string) {
    const client = new Client({ apiUrl, callerOptions: { maxRetries: 0 } });
    const { thread_id } = await client.threads.create();
    let events = "";
    for await (const { data } of client.runs.stream(thread_id, "graph", { input: {} })) events += JSON.stringify(data);
    expect(events).toContain("Name?");
    return async (url = apiUrl) => {
      const values = await new Client({ apiUrl: url }).runs.wait(thread_id, "graph", { command: { resume: "Ada" } });
      expect(values).toEqual({ log: ["worked", "Ada"] });
    };
  }

  for (const major of [undefined, 22, 24]) {
    test.skipIf(major && lacksNode(major))(`runs on ${major ? `Node ${major}` : "this Node"}`, async () => {
      const node = major ? otherNodes().get(major)! : process.execPath;
      expect(await runJson(node, "main.mjs")).toEqual({ suite: EXPECTED, postgres: EXPECTED, conformance: [CONFORMS] });
    });
  }

  test("runs on Bun, also with bun:sqlite", async () => {
    const results = await runJson(findHost("bun"), "--no-install", "main.mjs");
    expect(results).toEqual({ suite: EXPECTED, postgres: EXPECTED, conformance: [CONFORMS, CONFORMS] });
  });

  test("runs on Deno", async () => {
    const results = await runJson(findHost("deno"), "run", "--allow-all", "--no-lock", "main.mjs");
    expect(results).toEqual({ suite: EXPECTED, postgres: EXPECTED, conformance: [CONFORMS] });
  });

  test.each([
    ["CommonJS", "cjs", ""],
    ["ESM", "mjs", "--experimental-vm-modules"],
  ])("runs under Jest in %s", async (_, extension, NODE_OPTIONS) => {
    const config = JSON.stringify({
      rootDir: project,
      testMatch: [`**/jest.spec.${extension}`],
      watchman: false,
      modulePathIgnorePatterns: ["/package/"],
    });
    const { stderr } = await run(project, [findHost("jest"), "--config", config], { ...env, NODE_OPTIONS });
    expect(stderr).toMatch(/Tests: +\d passed/);
  });

  test.each([
    "SqliteCheckpointer",
    "StateGraph",
    "Command Send list reducer lastValue interrupt task",
    "createAgent createHandler createRunner",
  ])("is one copy to import and require, and works with a second copy's %s", async (names) => {
    const results = await runJson(process.execPath, "mixed.mjs", ...names.split(" "));
    expect(results).toEqual({ copies: [false, true], suite: EXPECTED });
  });

  describe("on workerd", () => {
    let worker: any;
    let url: string;
    async function start() {
      const { Miniflare } = createRequire(join(HOSTS, "package.json"))("miniflare");
      worker = new Miniflare({
        cf: false,
        host: "127.0.0.1",
        modules: true,
        modulesRoot: project,
        scriptPath: join(project, "worker.js"),
        compatibilityDate: "2026-04-01",
        compatibilityFlags: ["nodejs_compat"],
        bindings: env,
        durableObjects: {
          THREADS: { className: "Threads", useSQLite: true },
          SLEEPER: { className: "Sleeper", useSQLite: true },
        },
        durableObjectsPersist: join(project, "objects"),
      });
      url = (await worker.ready).origin;
    }
    beforeAll(async () => {
      await build({
        absWorkingDir: project,
        entryPoints: ["worker.mjs"],
        outfile: "worker.js",
        bundle: true,
        format: "esm",
        conditions: ["workerd", "worker", "browser"],
        // As Wrangler does, it lets CommonJS packages require Node's modules.
        external: ["node:*", "cloudflare:*", ...builtinModules],
        banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire("/");' },
        tsconfigRaw: {},
      });
      await start();
    });
    afterAll(() => worker.dispose());

    test("runs in one request after another", async () => {
      for (const _ of [1, 2]) expect(await post(`${url}/suite`)).toEqual(EXPECTED);
    });

    test("runs in a Durable Object, whose SQLite conforms", async () => {
      expect(await post(`${url}/suite-in-object`)).toEqual(EXPECTED);
      expect(await post(`${url}/conformance`)).toEqual(CONFORMS);
    });

    test.each(["postgres", "postgres-in-object"])("runs on %s, with a checkpointer for each request", async (path) => {
      for (const _ of [1, 2]) expect(await post(`${url}/${path}`)).toEqual(EXPECTED);
    });

    test("is woken by a Durable Object's alarm", async () => {
      expect(await post(`${url}/sleep`)).toBe("paused");
      await expect.poll(() => post(`${url}/sleeper`), { timeout: 20_000 }).toEqual({ log: ["awake"] });
    });

    test("refuses what a Durable Object's row cannot hold, and keeps the thread", async () => {
      expect(await post(`${url}/overfill`)).toEqual(["STORAGE_FAILED", { log: ["worked"] }]);
    });

    test("keeps a Durable Object's threads across a restart", async () => {
      const answer = await pauseOverHttp(`${url}/object`);
      await worker.dispose();
      await start();
      await answer(`${url}/object`);
    });

    test("serves many requests with a handler and a runner that were made outside any", async () => {
      for (const answer of await Promise.all([1, 2, 3].map(() => pauseOverHttp(`${url}/worker`)))) await answer();
      for (const thread of ["a", "b"]) expect(await post(`${url}/queue?${thread}`)).toBe("paused");
    });

    test.each(["worker", "object"])("finishes a run after the response of the %s", async (place) => {
      const client = new Client({ apiUrl: `${url}/${place}` });
      const { thread_id } = await client.threads.create();
      await client.runs.create(thread_id, "graph", { input: {} });
      await expect
        .poll(async () => (await client.threads.get(thread_id)).status, { timeout: 20_000 })
        .toBe("interrupted");
    });

    test("lets requests take turns on a thread, also after one that left its run behind", async () => {
      const turns = await Promise.all([1, 2, 3].map(() => post(`${url}/turn?turns`)));
      expect(turns.map(({ log }) => log.length).sort()).toEqual([1, 2, 3]);
      await post(`${url}/leave?left`);
      for (const log of [["worked"], ["worked", "worked"]]) expect(await post(`${url}/turn?left`)).toEqual({ log });
    });

    test("refuses a path for SQLite", async () => {
      expect(await post(`${url}/path`)).toMatch(/^MISSING_DRIVER.*ctx\.storage/);
    });
  });

  describe("in a production build of Next.js", () => {
    let built: string;
    let url: string;
    beforeAll(async () => {
      const cwd = join(project, "next");
      const { stdout, stderr } = await run(cwd, [findHost("next"), "build"]);
      built = stdout + stderr;
      const server = spawn(findHost("next"), ["start", "-H", "127.0.0.1", "-p", "0"], {
        cwd,
        env: { ...USER_ENV, ...env },
      });
      let printed = "";
      server.stdout.on("data", (data) => (printed += data));
      await vi.waitFor(() => expect(printed).toContain("Ready"), 60_000);
      url = /http:\/\/127\S+\d/.exec(printed)![0];
      return () => void server.kill();
    }, 240_000);

    test("gives no warning", () => expect(built).not.toMatch(/stepgraph\/dist/));

    test.each(["node", "postgres", "edge"])("runs in the route /%s", async (route) => {
      for (const _ of [1, 2]) expect(await post(`${url}/${route}`)).toEqual(EXPECTED);
    });

    test("shares a checkpointer and a Command between a page and a route", async () => {
      expect(await (await fetch(url)).text()).toContain("<p>Name?</p>");
      expect(await post(`${url}/resume`)).toEqual({ log: ["worked", "Ada"], isCopy: true });
    });

    test("serves the handler", async () => (await pauseOverHttp(`${url}/graphs`))());
  });
});

import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createProject, type Dev, ROOT, startDev } from "./support.js";

const project = createProject({
  "graph.ts": `
    import { entrypoint, lastValue, START, StateGraph } from "stepgraph";
    import { z } from "zod";
    export const greeter = new StateGraph(
      { text: lastValue<string>().optional(), secret: lastValue<number>().default(1) },
      { output: { text: lastValue<string>().optional() }, context: z.object({ user: z.string(), shout: z.custom<any>() }) },
    )
      .addNode("greet", (_, { context }) => ({ text: context.shout(context.user) }))
      .addEdge(START, "greet")
      .compile();
    export const more = { pid: entrypoint({ name: "pid" }, () => ({ pid: process.pid })), again: greeter };
    export const devContext = { user: "nobody", shout: (text: string) => text.toUpperCase() };
    export default greeter;`,
});
const MINE = "http://localhost:5173";
let dev: Dev;
let client: Client;
beforeAll(async () => {
  dev = await startDev(project.folder, ["graph.ts", "--origin", `${MINE}/`]);
  client = new Client({ apiUrl: dev.url });
  await dev.settled();
});
afterAll(() => dev.stop().then(project.remove));

describe("the API", () => {
  test("serves each exported graph once", async () => {
    expect((await client.assistants.search()).map((one) => one.assistant_id).sort()).toEqual(["greeter", "pid"]);
  });

  test("lays the header's context over the file's, and gives full access", async () => {
    expect(await client.runs.wait(null, "greeter", { input: {} })).toMatchObject({ text: "NOBODY" });
    const ada = new Client({ apiUrl: dev.url, defaultHeaders: { "Stepgraph-Context": '{"user":"ada"}' } });
    const { thread_id } = await ada.threads.create();
    await ada.runs.wait(thread_id, "greeter", { input: {} });
    await ada.threads.updateState(thread_id, { values: { secret: 2 } });
    expect((await ada.threads.getState(thread_id)).values).toEqual({ text: "ADA", secret: 2 });
  });

  test("refuses a context that is not JSON", async () => {
    const response = await fetch(`${dev.url}/threads/x`, { headers: { "Stepgraph-Context": "{" } });
    expect([response.status, (await response.json()).message]).toEqual([400, expect.stringContaining("not JSON")]);
  });

  test("keeps threads beside the project, away from Git and from other users", () => {
    const folder = join(project.folder, ".stepgraph");
    expect(statSync(join(folder, "graph.ts.sqlite")).size).toBeGreaterThan(0);
    expect(readFileSync(join(folder, ".gitignore"), "utf8")).toBe("*\n");
    expect(statSync(folder).mode & 0o077).toBe(0);
  });
});

describe("the guard", () => {
  const send = async (path: string, headers: Record<string, string>) => {
    const [response] = await once(get(dev.url + path, { headers }), "response");
    return response.destroy();
  };
  const PATHS = ["/", "/main.js", "/inspector/events", "/inspector/graph?graph=greeter", "/assistants/greeter"];
  const statuses = (headers: Record<string, string>) =>
    Promise.all(PATHS.map(async (path) => (await send(path, headers)).statusCode));

  test.each([
    { host: "elsewhere.test" },
    { host: "localhost.elsewhere.test:2024" },
    { host: "elsewhere.test", origin: "http://elsewhere.test" },
    { origin: "http://elsewhere.test" },
    { origin: "http://localhost:3000" },
    { origin: "null" },
  ])("refuses %o on every path", async (headers) => {
    expect(await statuses(headers as any)).toEqual([403, 403, 403, 403, 403]);
  });

  test("lets another site link to the page, and no more", async () => {
    expect(await statuses({ "sec-fetch-site": "cross-site" })).toEqual([200, 403, 403, 403, 403]);
  });

  test("accepts its own page, and the origin that was named", async () => {
    expect(await statuses({ host: "localhost:2024", origin: "http://localhost:2024" })).toEqual([
      200, 200, 200, 200, 200,
    ]);
    const { statusCode, headers } = await send("/assistants/greeter", { origin: MINE, "sec-fetch-site": "cross-site" });
    expect([statusCode, headers["access-control-allow-origin"]]).toEqual([200, MINE]);
  });

  test("gives the page a policy that allows only its own files", async () => {
    const policy = (await send("/", {})).headers["content-security-policy"];
    expect(policy).toMatch(/default-src 'none'; script-src 'self'; style-src 'self'.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|data:/);
  });
});

describe("the command", () => {
  test.each([
    [[], "Name the one file"],
    [["absent.ts"], "'absent.ts' is not a file"],
    [["graph.ts", "--port", "http"], "--port takes 0 to 65535"],
    [["graph.ts", "--origin", "*"], "--origin takes an address"],
    [["graph.ts", "--recursion-limit", "0"], "--recursion-limit must be a whole number"],
    [["graph.ts", "--port", "<taken>"], "is in use. Choose another with --port"],
  ])("refuses %j", (args, message) => {
    const line = [
      join(ROOT, "dist/cli.js"),
      "dev",
      ...args.map((arg) => arg.replace("<taken>", new URL(dev.url).port)),
    ];
    const { status, stderr } = spawnSync(process.execPath, line, { cwd: project.folder, encoding: "utf8" });
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  test("needs no --port to run beside another", async () => {
    const start = () => startDev(project.folder, ["graph.ts"], process.execPath, []);
    const both = [await start(), await start()];
    await Promise.all(both.map(({ stop }) => stop()));
    expect(new Set(both.map(({ url }) => url)).size).toBe(2);
  });

  test("ends the user's code when it is told to end", async () => {
    const result: any = await client.runs.wait(null, "pid", { input: {} });
    const { pid } = result.value ?? result;
    expect(process.kill(pid, 0)).toBe(true);
    expect(await dev.stop()).toEqual([0, null]);
    expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  });
});

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { interrupt, lastValue, START, StateGraph } from "stepgraph";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { fixtures } from "../durable/support.js";
import { Consumer, ROOT } from "../support/consumer.js";
import { lacksPostgres, runSql, startPostgres } from "../support/postgres.js";
import { lacksNode, otherNodes } from "../support/programs.js";

const project = new Consumer();
afterAll(() => project.remove());
let count = 0;

/** Runs the command on a file whose graph has this one node and this checkpointer. */
function verify(
  node: string,
  checkpointer: string,
  { args = [] as string[], more = "", program = process.execPath } = {},
) {
  const file = project.write(
    `my graphs/${count++}.ts`,
    `import { lastValue, MemoryCheckpointer, START, StateGraph } from "stepgraph";
    import { PostgresCheckpointer } from "stepgraph/postgres";
    import { createRunner } from "stepgraph/runner";
    import { SqliteCheckpointer, SqliteStore } from "stepgraph/sqlite";
    export const orders = new StateGraph({ item: lastValue<string>() })
      .addNode("${node}", (): void => console.error("a node ran"))
      .addEdge(START, "${node}")
      .compile({ name: "orders", checkpointer: ${checkpointer} });
    ${more}`,
  );
  const command = [join(project.folder, "node_modules/stepgraph/dist/cli.js"), "verify", file, ...args];
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(program, command, { cwd: project.folder }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

async function store(checkpointer: any, ids: string[]) {
  const graph = new StateGraph({ item: lastValue<string>() })
    .addNode("review", () => void interrupt("ok?"))
    .addEdge(START, "review")
    .compile({ name: "orders", checkpointer });
  for (const threadId of ids) await graph.invoke({ item: "kettle" }, { threadId });
  return checkpointer;
}

function createFolder() {
  const folder = join(project.folder, `data ${count++}`);
  mkdirSync(folder);
  const path = join(folder, "threads.db");
  // The index of the log is shared memory, which a reader updates too.
  const hash = (name: string) =>
    name.endsWith("-shm") ||
    createHash("md5")
      .update(readFileSync(join(folder, name)))
      .digest("hex");
  return {
    folder,
    path,
    sqlite: `new SqliteCheckpointer(${JSON.stringify(path)})`,
    read: () => readdirSync(folder).map((name) => [name, hash(name)]),
  };
}

describe("stepgraph verify", { timeout: 120_000 }, () => {
  test("prints what the manual shows, exits with 1, and leaves the files as they were", async () => {
    const { path, sqlite, read, folder } = createFolder();
    await (await store(new SqliteCheckpointer(path), ["order-17", "order-23"])).close();
    const before = read();
    const more = `new SqliteStore(${JSON.stringify(join(folder, "new/store.db"))}); setInterval(() => {}, 1000);`;
    const { code, stdout, stderr } = await verify("reviewed", sqlite, { more });
    expect([code, stderr, read()]).toEqual([1, "", before]);
    expect(readFileSync(join(ROOT, "docs/migrations.md"), "utf8")).toContain(`\n${stdout}\`\`\``);
    expect(await verify("review", sqlite)).toEqual({
      code: 0,
      stdout: "2 threads checked, none stranded.\n",
      stderr: "",
    });
  });

  test("keeps its JSON apart from what the file prints, and ids from driving the terminal", async () => {
    const { path, sqlite } = createFolder();
    await (await store(new SqliteCheckpointer(path), ["a\u001b[2J\u009b", "b", "c"])).close();
    const { stdout, stderr } = await verify("other", sqlite, {
      args: ["--json", "--max-ids", "2"],
      more: 'console.log("loaded");',
    });
    expect(JSON.parse(stdout)).toMatchObject({
      checked: 3,
      stranded: 3,
      causes: [{ kind: "node", count: 3, threadIds: ["a\u001b[2J\u009b", "b"] }],
    });
    expect(stderr).toBe("loaded\n");
    expect((await verify("other", sqlite, { args: ["--max-ids", "1"] })).stdout).toContain(
      'threads: "a\\u001b[2J\\u009b" and 2 more',
    );
  });

  for (const version of [undefined, 22, 24])
    test.skipIf(version && lacksNode(version))(
      `reads the log that a crash has left, and keeps it, on Node ${version ?? "20"}`,
      async () => {
        const [live, { path, sqlite, read }] = [createFolder(), createFolder()];
        const checkpointer = await store(new SqliteCheckpointer(live.path), ["a"]);
        for (const ending of ["", "-wal", "-shm"]) copyFileSync(live.path + ending, path + ending);
        await checkpointer.close();
        const before = read();
        const { code, stdout } = await verify("review", sqlite, {
          program: version ? otherNodes().get(version)! : process.execPath,
        });
        expect([code, stdout, read()]).toEqual([0, "1 thread checked, none stranded.\n", before]);
      },
    );

  test("reads a database of format 1, and does not upgrade it", async () => {
    const { path, sqlite, read } = createFolder();
    copyFileSync(fixtures(".sqlite", "in-flight")[0]![1], path);
    const before = read();
    const { code, stdout } = await verify("other", sqlite, { args: ["--json", "--all"] });
    expect([code, read()]).toEqual([1, before]);
    expect(JSON.parse(stdout).causes.map(({ kind }: any) => kind)).toContain("node");
  });

  test("exits with 2 for a database that is not there, or is none, and makes nothing", async () => {
    const { folder, path, sqlite, read } = createFolder();
    const missing = await verify("review", `new SqliteCheckpointer(${JSON.stringify(join(folder, "new/threads.db"))})`);
    expect([missing.code, missing.stderr, read()]).toEqual([2, expect.stringContaining("does not exist"), []]);
    writeFileSync(path, "");
    const before = read();
    expect([(await verify("review", sqlite)).code, read()]).toEqual([2, before]);
  });

  test.each([
    ["keeps its threads in memory", "", "in memory", "new MemoryCheckpointer()"],
    [
      "keeps one graph's threads in memory",
      `export const chat = new StateGraph({}).addNode("a", () => {}).addEdge(START, "a").compile({ checkpointer: new MemoryCheckpointer() });`,
      "'chat' keeps its threads in memory",
    ],
    ["has no checkpointer", "", "No graph has a checkpointer", "undefined"],
    ["throws", 'throw new Error("no DATABASE_URL");', "no DATABASE_URL"],
    ["exits", "process.exit(0);", "ended the process"],
    ["starts a run", 'await orders.invoke({ item: "mug" }, { threadId: "new" });', "must not start work"],
    ["awaits its runner", "await createRunner({ graphs: { orders }, onError() {} }).run();", "does not finish loading"],
  ])("exits with 2 for a file that %s", async (_, more, message, checkpointer = undefined) => {
    const { path, sqlite } = createFolder();
    await (await store(new SqliteCheckpointer(path), ["a"])).close();
    const { code, stdout, stderr } = await verify("review", checkpointer ?? sqlite, { more });
    expect([code, stdout, stderr]).toEqual([2, "", expect.stringContaining(message)]);
    expect(stderr).not.toContain("a node ran");
  });

  test.skipIf(lacksPostgres())("changes nothing in PostgreSQL, and needs only the right to read", async () => {
    const server = await startPostgres(["fsync=off"]);
    onTestFinished(() => server.stop());
    const open = (schema: string, url = server.url) =>
      `new PostgresCheckpointer(${JSON.stringify(url)}, { schema: "${schema}" })`;
    await (await store(new PostgresCheckpointer(server.url, { schema: "shop" }), ["a", "b"])).close();
    await runSql(server.url, "CREATE ROLE reader LOGIN IN ROLE pg_read_all_data");
    const readNextTransaction = () => runSql(server.url, "SELECT pg_snapshot_xmax(pg_current_snapshot())::text");
    const before = await readNextTransaction();
    expect((await verify("other", open("shop"))).code).toBe(1);
    expect(await verify("review", open("shop", server.url.replace(/\/\/[^@]*@/, "//reader@")))).toMatchObject({
      code: 0,
      stderr: "",
    });
    expect(await verify("review", open("other"))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("has no tables"),
    });
    expect(await readNextTransaction()).toEqual(before);
  });
});

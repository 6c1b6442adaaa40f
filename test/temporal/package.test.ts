import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readCommands, readFile } from "../support/docs.js";
import { startPostgres } from "../support/postgres.js";
import { endProcess, startTemporal, startWorkerProcess } from "../support/temporal.js";
import { lacksServers } from "./setup.js";

const root = join(import.meta.dirname, "../..");
const run = promisify(execFile);
const sdk = ["activity", "client", "worker", "workflow"].map((name) => `@temporalio/${name}`);

describe.skipIf(lacksServers())("the example, on the packed package", { timeout: 120_000 }, () => {
  let folder: string;
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  let temporal: Awaited<ReturnType<typeof startTemporal>>;

  /** Makes a project of the example, with the package and only these others. */
  function project(name: string, packages: string[]) {
    const modules = join(folder, name, "node_modules");
    mkdirSync(join(modules, "@temporalio"), { recursive: true });
    cpSync(join(folder, "package"), join(modules, "stepgraph"), { recursive: true });
    for (const one of packages) symlinkSync(join(root, "node_modules", one), join(modules, one));
    writeFileSync(join(folder, name, "package.json"), '{ "type": "module" }');
    cpSync(join(root, "examples/workers"), join(folder, name), { recursive: true });
    for (const file of readdirSync(join(root, "examples/workers"))) {
      const { code } = transformSync(readFileSync(join(folder, name, file)), { loader: "ts" });
      writeFileSync(join(folder, name, file.replace(/ts$/, "js")), code);
    }
    return (script: string) => join(folder, name, script);
  }

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "stepgraph workers "));
    // Packing a copy without the scripts does not build dist anew under the other tests.
    const { scripts, ...manifest } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    cpSync(join(root, "dist"), join(folder, "source/dist"), { recursive: true });
    writeFileSync(join(folder, "source/package.json"), JSON.stringify(manifest));
    const packing = run("npm", ["pack", "--silent", "./source"], { cwd: folder }).then(({ stdout }) =>
      run("tar", ["-xzf", stdout.trim()], { cwd: folder }),
    );
    [postgres, temporal] = await Promise.all([startPostgres(), startTemporal(), packing]);
  });
  afterAll(async () => {
    await Promise.all([postgres?.stop(), temporal?.stop()]);
    rmSync(folder, { recursive: true });
  });

  test("runs locally, and on two workers for a client that has only @temporalio/client", async () => {
    const [server, client] = [
      project("server", [...sdk, "croner", "pg", "zod"]),
      project("client", ["@temporalio/client"]),
    ];
    const env = { TEMPORAL_ADDRESS: temporal.address, DATABASE_URL: postgres.url };
    const start = () => startWorkerProcess([server("worker.js")], env);
    const [local, ...workers] = await Promise.all([run(process.execPath, [server("local.js")]), start(), start()]);
    expect(local.stdout).toContain("published: true");
    try {
      const { stdout } = await run(process.execPath, [client("client.js")], { env: { ...process.env, ...env } });
      expect(stdout).toContain("Publish 12 findings?\nPublished: true\n");
      for (const { pid } of workers) expect(stdout).toContain(`checked by process ${pid}\n`);
    } finally {
      expect(await Promise.all(workers.map((worker) => endProcess(worker, "SIGTERM")))).toEqual([0, 0]);
    }
  });

  test("the worker and the client in docs/temporal.md print what it shows", async () => {
    const page = "docs/temporal.md";
    const pathOf = project("docs", [...sdk, "croner", "pg"]);
    for (const name of ["worker", "client"]) {
      const source = readFile(page, `${name}.ts`)
        .replace("localhost:7233", temporal.address)
        .replace("postgres://localhost/app", postgres.url)
        .replace("await worker.run()", 'console.log("ready"); $&');
      writeFileSync(pathOf(`${name}.js`), transformSync(source, { loader: "ts" }).code);
    }
    const worker = await startWorkerProcess([pathOf("worker.js")], {});
    try {
      expect((await run(process.execPath, [pathOf("client.js")])).stdout).toBe(readCommands(page)[0]!.output);
    } finally {
      await endProcess(worker, "SIGTERM");
    }
  });
});

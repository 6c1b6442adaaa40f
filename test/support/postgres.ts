import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { freePort } from "./ports.js";
import { findProgram, lacking } from "./programs.js";

const DEBIAN = "/usr/lib/postgresql";
const folders = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];
const initdb = findProgram("initdb", folders.reverse());
const pgbouncer = findProgram("pgbouncer", ["/usr/sbin"]);

export const lacksPostgres = () => lacking(initdb, "PostgreSQL", "Install it with: apt-get install postgresql");
export const lacksPgBouncer = () => lacking(pgbouncer, "PgBouncer", "Install it with: apt-get install pgbouncer");

/** Neither server runs as root. */
const idOf = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
const user = process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;

export interface TestPostgres {
  /** The URL of the database `postgres`. */
  readonly url: string;
  /** The account that it runs under, unless that is ours. */
  readonly user: { uid: number; gid: number } | undefined;
  /** Makes an empty database, and gives its URL. */
  createDatabase(): Promise<string>;
  /** Ends the server as a crash does, calls `whileDown`, and starts it again on the same port. */
  crash(whileDown?: () => Promise<unknown>): Promise<void>;
  /** Starts a PgBouncer in transaction mode in front of it, and gives the URL of `postgres` through that. */
  startPgBouncer(): Promise<string>;
  /** Ends all that was started, and removes its files. */
  stop(): Promise<void>;
}

/** Starts a throwaway server on a free port of the loopback interface. `settings` are such as `"fsync=off"`. */
export async function startPostgres(settings: readonly string[] = []): Promise<TestPostgres> {
  if (!initdb) throw new Error("PostgreSQL is not installed.");
  const folder = mkdtempSync(join(tmpdir(), "stepgraph-postgres-"));
  if (user) chownSync(folder, user.uid, user.gid);
  const [data, options] = [join(folder, "data"), { ...user, cwd: folder }];
  await promisify(execFile)(
    initdb,
    ["-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
    options,
  );

  const running = new Set<ChildProcess>();
  const killAll = () => {
    for (const child of running) child.kill("SIGQUIT");
  };
  process.once("exit", killAll);
  const serve = async (program: string, args: string[], port: number) => {
    const child = spawn(program, args, { ...options, stdio: "ignore" });
    running.add(child.once("exit", () => running.delete(child)));
    while (!(await runSql(urlOf(port), "SELECT 1").catch(() => undefined))) {
      if (!running.has(child)) throw new Error(`${program} ended with code ${child.exitCode}.`);
      await sleep(25);
    }
    return child;
  };

  const port = await freePort();
  const start = () =>
    serve(
      join(dirname(initdb), "postgres"),
      ["-D", data, "-p", `${port}`, "-h", "127.0.0.1", "-k", "", ...settings.flatMap((one) => ["-c", one])],
      port,
    );
  let [server, databases] = [await start(), 0];
  return {
    url: urlOf(port),
    user,
    async createDatabase() {
      const name = `test${++databases}`;
      await runSql(urlOf(port), `CREATE DATABASE ${name}`);
      return urlOf(port, name);
    },
    async crash(whileDown) {
      await end(server);
      await whileDown?.();
      server = await start();
    },
    async startPgBouncer() {
      const [listen, file] = [await freePort(), join(folder, "pgbouncer.ini")];
      const lines = [
        "[databases]",
        `* = host=127.0.0.1 port=${port} user=postgres`,
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        `listen_port = ${listen}`,
        "unix_socket_dir =",
        "auth_type = any",
        "pool_mode = transaction",
        "default_pool_size = 3",
        "server_round_robin = 1",
      ];
      writeFileSync(file, lines.join("\n"), { mode: 0o644 });
      await serve(pgbouncer!, [file], listen);
      return urlOf(listen);
    },
    async stop() {
      process.off("exit", killAll);
      await Promise.all([...running].map(end));
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Runs one statement on a connection of its own, and gives the rows. */
export async function runSql(url: string, sql: string, values?: unknown[]) {
  const client = new pg.Client(url).on("error", () => {});
  try {
    await client.connect();
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

function urlOf(port: number, database = "postgres"): string {
  return `postgres://postgres@127.0.0.1:${port}/${database}`;
}

async function end(child: ChildProcess): Promise<void> {
  child.kill("SIGQUIT");
  await once(child, "exit");
}

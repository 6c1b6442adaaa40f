import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "@temporalio/client";
import { freePort } from "./ports.js";
import { findProgram, lacking } from "./programs.js";

const program = findProgram("temporal");

export const lacksTemporal = () =>
  lacking(program, "the Temporal server", "Put its CLI on the PATH: micromamba install -c conda-forge temporalio-cli");

export interface TestTemporal {
  readonly address: string;
  /** Kills the server, calls `whileDown`, and starts it again on the same port. It needs `persistent`. */
  restart(whileDown?: () => Promise<unknown>): Promise<void>;
  /** Ends the server, and removes its files. */
  stop(): Promise<void>;
}

/** Starts a throwaway development server on a free port of the loopback interface. */
export async function startTemporal({ persistent = false } = {}): Promise<TestTemporal> {
  if (!program) throw new Error("The Temporal CLI is not installed.");
  const [folder, port] = [mkdtempSync(join(tmpdir(), "stepgraph-temporal-")), await freePort()];
  const address = `127.0.0.1:${port}`;
  const storage = persistent
    ? ["--db-filename", join(folder, "temporal.db"), "--sqlite-pragma", "synchronous=off"]
    : [];
  const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", `${port}`, ...storage];
  let server: ChildProcess;
  const kill = () => server.kill("SIGKILL");
  const start = async () => {
    server = spawn(program, args, { stdio: "ignore" });
    while (!(await answers(address))) {
      if (server.exitCode !== null) throw new Error(`The Temporal server ended with code ${server.exitCode}.`);
      await sleep(100);
    }
  };
  process.once("exit", kill);
  await start();
  return {
    address,
    async restart(whileDown) {
      await endProcess(server);
      await whileDown?.();
      await start();
    },
    async stop() {
      process.off("exit", kill);
      await endProcess(server);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Starts a script that prints a line once its worker runs, and waits for that line. */
export async function startWorkerProcess(args: string[], env: Record<string, string>): Promise<ChildProcess> {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  const kill = () => child.kill("SIGKILL");
  let errors = "";
  process.setMaxListeners(process.getMaxListeners() + 1).once("exit", kill);
  child.once("exit", () => process.off("exit", kill));
  child.stderr.on("data", (text) => {
    errors = (errors + text).slice(-4_000);
  });
  await new Promise((resolve, reject) => {
    child.stdout.once("data", resolve);
    child.once("exit", (code) => reject(new Error(`The worker ended with code ${code}: ${errors}`)));
  });
  return child;
}

/** Signals a process, and gives its exit code once it has ended. */
export async function endProcess(child: ChildProcess, signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
  if (child.kill(signal)) await once(child, "exit");
  return child.exitCode;
}

async function answers(address: string): Promise<boolean> {
  const connection = Connection.lazy({ address, interceptors: [] });
  try {
    const describe = () =>
      connection.workflowService.describeTaskQueue({ namespace: "default", taskQueue: { name: "-" } });
    return Boolean(await connection.withDeadline(Date.now() + 2_000, describe));
  } catch {
    return false;
  } finally {
    await connection.close();
  }
}

import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { relative } from "node:path";
import { CONNECTION, type Orders, type Report } from "./messages.js";
import { Sources } from "./sources.js";

/** How long a worker has to end by itself. */
const GRACE_MS = 1_000;

/**
 * Keeps one worker process going, which loads the file and answers every connection. A reload is a new process, so
 * nothing of the old code stays behind: no module, timer or open port.
 */
export class Supervisor {
  private readonly sources: Sources;
  private readonly name: string;
  /** The worker, or the next one while the last is ending. There is none after `close`. */
  private worker: Promise<ChildProcess | undefined>;

  constructor(private readonly orders: Orders) {
    this.name = relative("", orders.project.file);
    this.sources = new Sources(orders.project, () => this.restart());
    this.worker = Promise.resolve(this.start());
  }

  /** Hands a connection to the worker. During a reload it waits, and is not refused. */
  async serve(socket: Socket): Promise<void> {
    socket.on("error", () => socket.destroy());
    const worker = await this.worker;
    if (worker) worker.send(CONNECTION, socket, (error) => error && socket.destroy());
    else socket.destroy();
  }

  async close(): Promise<void> {
    this.worker = this.worker.then((worker) => worker && stop(worker)).then(() => undefined);
    await this.worker;
    this.sources.close();
  }

  private restart(problem?: string): void {
    this.worker = this.worker.then((worker) => worker && stop(worker).then(() => this.start(problem)));
  }

  private start(problem?: string): ChildProcess {
    if (!problem) this.sources.reset();
    const worker = fork(new URL("dev-worker.js", import.meta.url), {
      // Node 22 would warn of its SQLite at every reload.
      execArgv: [...process.execArgv, "--disable-warning=ExperimentalWarning"],
      stdio: ["ignore", "inherit", "inherit", "ipc"],
      env: {
        ...process.env,
        STEPGRAPH_DEV: JSON.stringify({ ...this.orders, problem }),
        TSX_TSCONFIG_PATH: this.orders.project.tsconfig,
      },
    });
    worker.on("message", (report) => this.hear(report as Report));
    worker.on("exit", (code, signal) => {
      const how = `The process that runs ${this.name} ended with ${signal ?? `exit code ${code}`}.`;
      if (problem) console.error(how);
      else this.restart(how);
    });
    return worker;
  }

  private hear(report: Report): void {
    switch (report?.stepgraph) {
      case "imported":
        return this.sources.add(report.file);
      case "reload":
        return this.restart();
      case "loaded":
        return console.log(`Loaded ${this.name}: ${report.graphs.join(", ")}`);
      case "failed":
        if (report.missing) this.sources.search();
        return console.error(`\n${report.problem}\n\nCannot serve ${this.name}. Waiting for a change.`);
    }
  }
}

async function stop(worker: ChildProcess): Promise<void> {
  worker.removeAllListeners("message").removeAllListeners("exit");
  if (!worker.kill()) return;
  const timer = setTimeout(() => worker.kill("SIGKILL"), GRACE_MS);
  await once(worker, "exit");
  clearTimeout(timer);
}

import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { relative } from "node:path";
import { FileWatcher } from "./file-watcher.js";
import { CONNECTION, type WorkerConfig, type WorkerMessage } from "./ipc.js";

/** How long a worker has to end by itself. */
const GRACE_MS = 1_000;

/**
 * Keeps one worker process going, which loads the file and answers every connection. A reload is a new process, so
 * nothing of the old code stays behind: no module, timer or open port.
 */
export class Supervisor {
  private readonly watcher: FileWatcher;
  private readonly name: string;
  /** The worker, or the next one while the last is ending. There is none after `close`. */
  private worker: Promise<ChildProcess | undefined>;

  constructor(private readonly config: WorkerConfig) {
    this.name = relative("", config.project.file);
    this.watcher = new FileWatcher(config.project, () => this.restart());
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
    this.worker = this.worker.then((worker) => worker && stopWorker(worker)).then(() => undefined);
    await this.worker;
    this.watcher.close();
  }

  private restart(problem?: string): void {
    this.worker = this.worker.then((worker) => worker && stopWorker(worker).then(() => this.start(problem)));
  }

  private start(problem?: string): ChildProcess {
    if (!problem) this.watcher.reset();
    const worker = fork(new URL("dev-worker.js", import.meta.url), {
      // Node 22 would warn of its SQLite at every reload.
      execArgv: [...process.execArgv, "--disable-warning=ExperimentalWarning"],
      stdio: ["ignore", "inherit", "inherit", "ipc"],
      env: {
        ...process.env,
        STEPGRAPH_DEV: JSON.stringify({ ...this.config, problem }),
        TSX_TSCONFIG_PATH: this.config.project.tsconfig,
      },
    });
    worker.on("message", (message: WorkerMessage) => this.handleMessage(message));
    worker.on("exit", (code, signal) => {
      const how = `The process that runs ${this.name} ended with ${signal ?? `exit code ${code}`}.`;
      if (problem) console.error(how);
      else this.restart(how);
    });
    return worker;
  }

  private handleMessage(message: WorkerMessage): void {
    switch (message?.stepgraph) {
      case "imported":
        return this.watcher.add(message.file);
      case "reload":
        return this.restart();
      case "loaded":
        return console.log(`Loaded ${this.name}: ${message.graphs.join(", ")}`);
      case "failed":
        if (message.missing) this.watcher.watchFolders();
        return console.error(`\n${message.problem}\n\nCannot serve ${this.name}. Waiting for a change.`);
    }
  }
}

async function stopWorker(worker: ChildProcess): Promise<void> {
  worker.removeAllListeners("message").removeAllListeners("exit");
  if (!worker.kill()) return;
  const timer = setTimeout(() => worker.kill("SIGKILL"), GRACE_MS);
  await once(worker, "exit");
  clearTimeout(timer);
}

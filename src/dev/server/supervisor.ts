import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { basename, relative } from "node:path";
import { leaveDatabase } from "./database.js";
import { FileWatcher } from "./file-watcher.js";
import type { WorkerConfig, WorkerMessage } from "./ipc.js";
import { PageStreams } from "./page-streams.js";

/** How long a worker has to end by itself. */
const GRACE_MS = 1_000;

interface StartedWorker {
  readonly child: ChildProcess;
  /** Where it listens, unless it ends before it does. */
  readonly port: Promise<number | undefined>;
}

/**
 * Keeps one worker process going, which loads the file and runs its graphs. A reload is a new process, so nothing of
 * the old code stays behind: no module, timer or open port.
 */
export class Supervisor {
  readonly pages = new PageStreams();
  private readonly watcher: FileWatcher;
  private readonly name: string;
  /** The worker, or the next one while the last is ending. There is none after `close`. */
  private worker: Promise<StartedWorker | undefined>;

  constructor(private readonly config: WorkerConfig) {
    this.name = relative("", config.project.file);
    this.watcher = new FileWatcher(config.project, () => this.restart());
    this.worker = Promise.resolve(this.start());
  }

  /** The worker's port. During a reload it waits for the next worker's, so that no request is refused. */
  async findPort(): Promise<number | undefined> {
    const { worker } = this;
    const port = await (await worker)?.port;
    return worker === this.worker ? port : this.findPort();
  }

  /** Ends the worker with all its runs, and starts another. */
  restart(problem?: string): void {
    this.worker = this.worker.then(async (worker) => {
      if (!worker) return undefined;
      this.pages.setProject(null);
      await stopWorker(worker.child);
      return this.start(problem);
    });
  }

  async close(): Promise<void> {
    this.worker = this.worker.then((worker) => worker && stopWorker(worker.child)).then(() => undefined);
    await this.worker;
    this.watcher.close();
  }

  private start(problem?: string): StartedWorker {
    if (!problem) this.watcher.reset();
    const child = fork(new URL("dev-worker.js", import.meta.url), {
      // Node 22 would warn of its SQLite at every reload.
      execArgv: [...process.execArgv, "--disable-warning=ExperimentalWarning"],
      stdio: ["ignore", "inherit", "inherit", "ipc"],
      env: {
        ...process.env,
        STEPGRAPH_DEV: JSON.stringify({ ...this.config, problem }),
      },
    });
    child.on("exit", (code, signal) => {
      const how = `The process that runs ${this.name} ended with ${signal ?? `exit code ${code}`}.`;
      if (problem) console.error(how);
      else this.restart(how);
    });
    child.on("close", () => leaveDatabase(this.config.project.database, child.pid));
    const port = new Promise<number | undefined>((resolve) => {
      child.on("close", () => resolve(undefined));
      child.on("message", (message: WorkerMessage) =>
        message?.stepgraph === "listening" ? resolve(message.port) : this.handleMessage(message),
      );
    });
    return { child, port };
  }

  private handleMessage(message: WorkerMessage): void {
    const project = { file: basename(this.config.project.file), readOnly: this.config.readOnly };
    switch (message?.stepgraph) {
      case "imported":
        return this.watcher.add(message.file);
      case "activity":
        return this.pages.setActivity(message.thread, message.nodes);
      case "changed":
      case "source":
        return this.pages.send(message.stepgraph, null);
      case "tokens":
        return this.pages.addTokens(message);
      case "loaded":
        this.pages.setProject({ ...project, graphs: message.graphs });
        return console.log(`Loaded ${this.name}: ${message.graphs.join(", ")}`);
      case "failed":
        if (message.missing) this.watcher.watchFolders();
        this.pages.setProject({ ...project, graphs: [], problem: message.problem });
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

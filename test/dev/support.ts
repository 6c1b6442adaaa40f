import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

/** A project in a temporary folder with a space in its name. It can import zod, ai, a provider and LangChain. */
export function createProject(files: Record<string, string>) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "my project ")));
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  };
  for (const [name, text] of Object.entries({ "package.json": '{ "type": "module" }', ...files })) write(name, text);
  mkdirSync(join(folder, "node_modules"), { recursive: true });
  for (const name of ["zod", "ai", "@ai-sdk", "@langchain"])
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  /** The command brings its own copy to run on, but reading the source needs the package's types. */
  const install = () => symlinkSync(ROOT, join(folder, "node_modules/stepgraph"));
  return { folder, write, install, remove: () => rmSync(folder, { recursive: true, force: true }) };
}

/** Starts the built `stepgraph dev` on a free port. */
export async function startDev(
  cwd: string,
  args = ["graph.ts"],
  node = process.execPath,
  port = ["--port", "0"],
  from = ROOT,
) {
  const child = spawn(node, [join(from, "dist/cli.js"), "dev", ...port, ...args], {
    cwd,
    env: { ...process.env, NODE_OPTIONS: undefined, NODE_PATH: undefined },
  });
  const exited = once(child, "exit");
  let unread = "";
  let wake = () => {};
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (data) => {
      unread += data;
      wake();
    });

  /** Waits until the terminal shows a pattern, and gives all that it has shown since the last wait. */
  const printed = async (pattern: RegExp) => {
    for (const deadline = Date.now() + 25_000; ; ) {
      const match = pattern.exec(unread);
      if (match) {
        const text = unread.slice(0, match.index + match[0].length);
        unread = unread.slice(text.length);
        return text;
      }
      if (Date.now() > deadline) throw new Error(`stepgraph dev did not print ${pattern}, but:\n${unread}`);
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, 1_000).unref();
      });
    }
  };
  const greeting = await printed(/http:\S+\n/);
  return {
    url: /http:\S+/.exec(greeting)![0],
    greeting,
    child,
    printed,
    /** Waits for the next load to end, well or badly. */
    settled: () => printed(/Loaded .*\n|Waiting for a change/),
    stop: () => {
      child.kill();
      return exited;
    },
  };
}

export type Dev = Awaited<ReturnType<typeof startDev>>;

import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { afterAll } from "vitest";

export const ROOT = join(import.meta.dirname, "../..");
export const CLI = join(ROOT, "dist/cli.js");
export const OPTIONS = { strict: true, module: "nodenext", lib: ["es2022"], types: [], skipLibCheck: true };

/** The start of most files here. What follows it starts on line 3. */
export const HEAD = `import { Command, END, START, Send, StateGraph, type StateOf, type UpdateOf, lastValue, list, typed } from "stepgraph";
const state = { n: lastValue<number>().default(0) }; type S = StateOf<typeof state>; const noop = () => {};
`;

/** A builder of the nodes a, b and c, in a row. */
export const ABC = `new StateGraph(state).addSequence({ a: noop, b: noop, c: noop }).addEdge(START, "a")`;

/** A file whose graph has a router after c. */
export const routed = (router: string, options = "") =>
  `${HEAD}export const graph = ${ABC}\n  .addConditionalEdges("c", ${router})\n  .compile(${options});\n`;

// The projects of one test file share the built package, installed in the folder above them.
const home = realpathSync(mkdtempSync(join(tmpdir(), "stepgraph test ")));
for (const name of ["dist", "package.json"])
  cpSync(join(ROOT, name), join(home, "node_modules/stepgraph", name), { recursive: true });
symlinkSync(join(ROOT, "node_modules/@standard-schema"), join(home, "node_modules/@standard-schema"));
afterAll(() => rmSync(home, { recursive: true }));

/** A real project in a folder with spaces in its path. A file given as `undefined` is left out. */
export class Project {
  readonly folder = mkdtempSync(join(home, "my project "));

  constructor(files: Record<string, string | Buffer | object | undefined>) {
    const all = { "package.json": { type: "module" }, "tsconfig.json": { compilerOptions: OPTIONS }, ...files };
    for (const [name, content] of Object.entries(all)) if (content !== undefined) this.write(name, content);
  }

  path = (name: string) => join(this.folder, name);
  has = (name: string) => existsSync(this.path(name));
  read = (name: string) => readFileSync(this.path(name), "utf8");
  remove = (name: string) => rmSync(this.path(name));

  write(name: string, content: string | Buffer | object) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(
      this.path(name),
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }

  edit(name: string, from: string | RegExp, to: string) {
    const text = this.read(name);
    if (text.replace(from, to) === text) throw new Error(`${name} has no ${from}`);
    this.write(name, text.replace(from, to));
  }

  /** The bytes of every file. */
  snapshot() {
    const entries = readdirSync(this.folder, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    return Object.fromEntries(
      entries.map(({ parentPath, name }) => [join(parentPath, name), readFileSync(join(parentPath, name), "latin1")]),
    );
  }

  /** Problems or changes, each as a short line. */
  brief = (items: readonly { file: string; line?: number; code?: string; action?: string }[]) =>
    items.map(
      ({ file, line, code, action }) => `${relative(this.folder, file)}${line ? `:${line}` : ""} ${code ?? action}`,
    );

  node(...args: string[]) {
    return new Promise<{ code: number; out: string; err: string }>((resolve) =>
      execFile(process.execPath, args, { cwd: this.folder }, (error, out, err) =>
        resolve({ code: Number(error?.code ?? 0), out, err }),
      ),
    );
  }

  run = (...args: string[]) => this.node(CLI, ...args);
  tsc = (...args: string[]) => this.node(join(ROOT, "node_modules/typescript/bin/tsc"), ...args);
}

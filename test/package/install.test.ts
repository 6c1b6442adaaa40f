import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { Client } from "@langchain/langgraph-sdk";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { startDev } from "../dev/support.js";
import { ROOT } from "../support/consumer.js";
import { findHost, install, lacksHosts, pack, run } from "../support/package.js";
import { lacking, lacksBrowser, lacksNode, launchBrowser, otherNodes } from "../support/programs.js";

const folder = mkdtempSync(join(tmpdir(), "stepgraph install "));
afterAll(() => rmSync(folder, { recursive: true }), 120_000);

const PROGRAM = `
async function main({ Command, list, MemoryCheckpointer, START, StateGraph }) {
  const graph = new StateGraph({ log: list() })
    .addNode("ask", async (_, { interrupt }) => ({ log: [interrupt("name?"), new Date(0)] }))
    .addEdge(START, "ask")
    .compile({ checkpointer: new MemoryCheckpointer() });
  const { interrupts } = await graph.invoke({}, { threadId: "t" });
  await graph.invoke(new Command({ resume: "Ada" }), { threadId: "t" });
  const { values } = await graph.getState({ threadId: "t" });
  return [interrupts[0].value, values.log[0], values.log[1].getUTCFullYear()].join(" ");
}`;
const OUTPUT = "name? Ada 1970";

/** Installs the package in a new project. Gives its folder, and what npm printed, which names each script that it ran. */
async function createProject(name: string, specifier: string, env: object = {}) {
  const project = join(folder, name);
  const { stdout, stderr } = await install(project, specifier, ["--foreground-scripts", "--loglevel", "notice"], env);
  writeFileSync(
    join(project, "import.mjs"),
    `import * as stepgraph from "stepgraph";${PROGRAM}\nconsole.log(await main(stepgraph));`,
  );
  writeFileSync(join(project, "require.cjs"), `${PROGRAM}\nmain(require("stepgraph")).then(console.log);`);
  return { project, printed: stdout + stderr };
}

const GRAPH = `
import { Command, END, lastValue, START, StateGraph } from "stepgraph";

export const graph = new StateGraph({ text: lastValue<string>().optional() })
  .addNode("ask", (_, { interrupt }) => new Command({ goto: END, update: { text: \`first \${interrupt("?")}\` } }))
  .addEdge(START, "ask")
  .compile();
`;

/** Uses `codegen` and `dev` in a project that has nothing but the package. */
async function useCommands(project: string) {
  const config = { compilerOptions: { strict: true, module: "nodenext" }, include: ["*.ts"] };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify(config));
  writeFileSync(join(project, "graph.ts"), GRAPH);
  const bin = join(project, "node_modules/.bin/stepgraph");
  await run(project, [bin, "codegen"]);
  await run(project, [bin, "codegen", "--check"]);
  expect((await run(project, [bin, "draw", "graph.ts", "--format", "svg"])).stdout).toContain("<svg");

  const start = () => startDev(project, ["graph.ts"], undefined, undefined, join(project, "node_modules/stepgraph"));
  const dev = await start();
  onTestFinished(() => void dev.stop());
  expect(await dev.settled()).toContain("Loaded");
  const client = new Client({ apiUrl: dev.url });
  const { thread_id } = await client.threads.create();
  await client.runs.wait(thread_id, "graph", { input: {} });
  writeFileSync(join(project, "graph.ts"), readFileSync(join(project, "graph.ts"), "utf8").replace("first", "second"));
  expect(await dev.settled()).toContain("Loaded");
  expect(await client.runs.wait(thread_id, "graph", { command: { resume: "yes" } })).toEqual({ text: "second yes" });
  return start;
}

function runsOnEveryNode(project: () => string) {
  for (const major of [undefined, 22, 24]) {
    test.skipIf(major && lacksNode(major))(
      `runs a graph by import and by require on ${major ? `Node ${major}` : "this Node"}`,
      async () => {
        const node = major ? otherNodes().get(major)! : process.execPath;
        for (const file of ["import.mjs", "require.cjs"])
          expect(await run(project(), [node, file])).toEqual({ stdout: `${OUTPUT}\n`, stderr: "" });
      },
    );
  }
}

describe("the packed tarball", () => {
  let tarball: string;
  let project: string;
  let printed: string;

  beforeAll(async () => {
    tarball = await pack(folder);
    ({ project, printed } = await createProject("from tarball", tarball));
  }, 300_000);

  test("takes at most 28 MB on disk, and has no install script", async () => {
    expect(Number.parseInt((await run(project, ["du", "-sk", "node_modules"])).stdout, 10) * 1024).toBeLessThan(28e6);
    expect(readFileSync(join(project, "package-lock.json"), "utf8")).not.toContain("hasInstallScript");
    expect(printed).not.toMatch(/warn|^> /m);
  });

  test("serves codegen and dev at once, and keeps threads across a reload", { timeout: 120_000 }, async () => {
    const start = await useCommands(project);
    const second = await start();
    onTestFinished(() => void second.stop());
    // Node 20 has only the SQLite in WebAssembly here.
    expect(await second.settled()).toMatch(process.version.startsWith("v20") ? /Another stepgraph dev/ : /Loaded/);
  });

  test.skipIf(lacksHosts())("does the same under pnpm", { timeout: 240_000 }, async () => {
    const project = join(folder, "by pnpm");
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), "{}");
    const { stdout, stderr } = await run(project, [
      findHost("pnpm"),
      "add",
      "--store-dir",
      join(folder, "store"),
      tarball,
    ]);
    expect(stdout + stderr).not.toMatch(/warn|ignored/i);
    await useCommands(project);
  });

  runsOnEveryNode(() => project);

  test("is clean under publint and attw", { timeout: 240_000 }, async () => {
    const bin = (name: string) => join(ROOT, "node_modules/.bin", name);
    expect((await run(folder, [bin("publint"), "run", tarball, "--strict", "--level", "warning"])).stdout).toContain(
      "All good",
    );
    // It exits with an error on any problem.
    expect((await run(ROOT, [bin("attw"), tarball])).stdout).toContain("stepgraph/sqlite");
  });

  test.each(["node16", "nodenext"])("has one set of types for import and require, under %s", async (module) => {
    const folder = join(project, module);
    mkdirSync(folder);
    writeFileSync(
      join(folder, "storage.cts"),
      `import { Command } from "stepgraph";
      import { SqliteCheckpointer } from "stepgraph/sqlite";
      export const checkpointer = new SqliteCheckpointer("threads.db");
      export const toNowhere = () => new Command({ goto: "nowhere" });`,
    );
    writeFileSync(
      join(folder, "graph.mts"),
      `import { START, StateGraph } from "stepgraph";
      import { checkpointer, toNowhere } from "./storage.cjs";
      new StateGraph({}).addNode("a", () => {}).addEdge(START, "a").compile({ checkpointer });
      // @ts-expect-error
      new StateGraph({}).addNode("a", toNowhere).addEdge(START, "a").compile();`,
    );
    const compilerOptions = { strict: true, module, target: "es2023", noEmit: true, types: [] };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    expect((await run(folder, [process.execPath, join(ROOT, "node_modules/typescript/bin/tsc")])).stdout).toBe("");
  });

  test("brings no driver or SDK along, and its command works at once", async () => {
    expect(
      ["pg", "ai", "@temporalio", "@opentelemetry"].filter((name) => existsSync(join(project, "node_modules", name))),
    ).toEqual([]);
    expect((await run(project, ["npx", "stepgraph", "--version"])).stdout).toContain(manifest.version);
  });

  test.each(
    Object.entries({
      "": [],
      "/sqlite": [],
      "/postgres": ["pg"],
      "/ai": ["ai"],
      "/langchain": ["@langchain"],
      "/otel": ["@opentelemetry"],
      "/runner": ["croner"],
      "/server": ["croner"],
      "/testing": [],
    }),
  )("stepgraph%s imports no other entry point's dependency", async (entry, allowed) => {
    const stdin = {
      contents: `export * from "./node_modules/stepgraph/dist${entry || "/index"}.js"`,
      resolveDir: project,
    };
    const { metafile } = await build({
      stdin,
      bundle: true,
      write: false,
      metafile: true,
      packages: "external",
      format: "esm",
    });
    const imported = Object.values(metafile.inputs).flatMap(({ imports }) =>
      imports.filter(({ external, kind }) => external && kind === "import-statement"),
    );
    const packages = imported
      .map(({ path }) => path.split("/")[0]!)
      .filter((name) => !(entry && name.startsWith("node:")) && name !== "<runtime>");
    expect(packages.filter((name) => !(allowed as string[]).includes(name))).toEqual([]);
  });

  test("a graph with no checkpointer bundles no storage, and stays small", async () => {
    const bundle = async (names: string) => {
      const stdin = { contents: `export { ${names} } from "stepgraph"`, resolveDir: project };
      return (await build({ stdin, bundle: true, write: false, minify: true, format: "esm" })).outputFiles[0]!.text;
    };
    const plain = await bundle("StateGraph, START, END, lastValue, list");
    expect(plain).not.toMatch(/THREAD_BUSY|base64/);
    expect(await bundle("StateGraph, MemoryCheckpointer")).toMatch(/THREAD_BUSY/);
    expect(gzipSync(plain).length).toBeLessThanOrEqual(31_000);
  });

  test.skipIf(lacksBrowser())(
    "bundles for a browser, and runs a graph with a pause there",
    { timeout: 120_000 },
    async () => {
      const stdin = {
        contents: `import * as stepgraph from "stepgraph";${PROGRAM}\nwindow.result = main(stepgraph);`,
        resolveDir: project,
      };
      const { outputFiles } = await build({ stdin, bundle: true, write: false, minify: true, platform: "browser" });
      const browser = await launchBrowser();
      try {
        const page = await browser.newPage();
        await page.addScriptTag({ content: outputFiles[0]!.text });
        expect(await page.evaluate("window.result")).toBe(OUTPUT);
      } finally {
        await browser.close();
      }
    },
  );
});

// npm installs every development dependency again to build a git URL, which takes minutes.
describe.skipIf(lacking(process.env.CI, "a few minutes for an install from git", "Set CI=true to run them."))(
  "a git URL",
  () => {
    let project: string;
    beforeAll(async () => {
      // Whatever tried to compile native code would fail.
      ({ project } = await createProject("from git", `git+${pathToFileURL(ROOT)}`, { CC: "false", CXX: "false" }));
    }, 600_000);

    runsOnEveryNode(() => project);
  },
);

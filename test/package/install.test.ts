import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ROOT } from "../support/consumer.js";
import { lacking, lacksBrowser, lacksNode, launchBrowser, otherNodes } from "../support/programs.js";

const folder = mkdtempSync(join(tmpdir(), "stepgraph install "));
afterAll(() => rmSync(folder, { recursive: true }), 120_000);

/** Runs a program as a user's shell would, without the settings that `npm test` passes down. */
async function run(cwd: string, program: string, ...args: string[]) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
  );
  return promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 }).catch((error) =>
    expect.fail(`${error.message}\n${error.stdout}`),
  );
}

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

async function install(name: string, specifier: string, ...flags: string[]): Promise<string> {
  const project = join(folder, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  writeFileSync(
    join(project, "import.mjs"),
    `import * as stepgraph from "stepgraph";${PROGRAM}\nconsole.log(await main(stepgraph));`,
  );
  writeFileSync(join(project, "require.cjs"), `${PROGRAM}\nmain(require("stepgraph")).then(console.log);`);
  await run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...flags, specifier);
  return project;
}

function runsOnEveryNode(project: () => string) {
  for (const major of [undefined, 22, 24]) {
    test.skipIf(major && lacksNode(major))(
      `runs a graph by import and by require on ${major ? `Node ${major}` : "this Node"}`,
      async () => {
        const node = major ? otherNodes().get(major)! : process.execPath;
        for (const file of ["import.mjs", "require.cjs"])
          expect(await run(project(), node, file)).toEqual({ stdout: `${OUTPUT}\n`, stderr: "" });
      },
    );
  }
}

describe("the packed tarball", () => {
  const tarball = join(folder, `stepgraph-${manifest.version}.tgz`);
  let project: string;

  beforeAll(async () => {
    // Packing runs `prepare`, which would rebuild dist under the other tests.
    const copy = join(folder, "package");
    for (const part of [...manifest.files, "README.md", "LICENSE"])
      cpSync(join(ROOT, part), join(copy, part), { recursive: true });
    writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
    await run(copy, "npm", "pack", "--pack-destination", folder);
    project = await install("from tarball", tarball);
  }, 300_000);

  runsOnEveryNode(() => project);

  test("is clean under publint and attw", { timeout: 240_000 }, async () => {
    const bin = (name: string) => join(ROOT, "node_modules/.bin", name);
    expect((await run(folder, bin("publint"), "run", tarball, "--strict", "--level", "warning")).stdout).toContain(
      "All good",
    );
    // It exits with an error on any problem. Its profile leaves out the resolvers that cannot load one ESM build.
    expect((await run(ROOT, bin("attw"), tarball)).stdout).toContain("stepgraph/sqlite");
  });

  test("brings no driver or SDK along, and its command works at once", async () => {
    expect(
      ["pg", "ai", "@temporalio", "@opentelemetry"].filter((name) => existsSync(join(project, "node_modules", name))),
    ).toEqual([]);
    expect((await run(project, "npx", "stepgraph", "--version")).stdout).toContain(manifest.version);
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
      "/server": ["croner", "hono", "valibot"],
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
    expect(gzipSync(plain).length).toBeLessThanOrEqual(30_000);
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
      project = await install("from git", `git+${pathToFileURL(ROOT)}`);
    }, 600_000);

    runsOnEveryNode(() => project);
  },
);

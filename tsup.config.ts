import { readdir, readFile, writeFile } from "node:fs/promises";
import { defineConfig } from "tsup";
import manifest from "./package.json" with { type: "json" };
import { buildInspector } from "./src/dev/page/build.js";
import { buildCommonJs } from "./tsup.commonjs.js";

const FOLDERS: Record<string, string> = {
  index: "src",
  codegen: "codegen",
  sqlite: "src/backends/sqlite",
  postgres: "src/backends/postgres",
};
const sourceOf = (name: string): string => FOLDERS[name] ?? `src/${name}`;
const names = Object.keys(manifest.exports)
  .filter((path) => path !== "./package.json")
  .map((path) => path.slice(2) || "index");
const entryPoints = Object.fromEntries(names.map((name) => [name, `${sourceOf(name)}/index.ts`]));

/** The build includes these, since their packages are many times the size of what it uses of them. */
const BUNDLED = ["@dagrejs/dagre", "@dagrejs/graphlib", "@hono/node-server", "hono", "valibot"];

async function writeNotices(): Promise<void> {
  const read = async (name: string): Promise<string> => {
    const folder = `node_modules/${name}`;
    const licence = (await readdir(folder)).find((file) => file.startsWith("LICENSE"));
    return `This build includes ${name}.\n\n${await readFile(`${folder}/${licence}`, "utf8")}`;
  };
  await writeFile("dist/NOTICES.txt", (await Promise.all(BUNDLED.map(read))).join("\n\n"));
}

export default defineConfig({
  entry: {
    ...entryPoints,
    // Nothing imports this entry. It splits the engine's chunks from those of storage, which a bundler can then drop.
    graph: "src/graph/state-graph.ts",
    cli: "src/cli/main.ts",
    workflow: "src/temporal/workflow.ts",
    "dev-worker": "src/dev/server/worker.ts",
    "dev-reader": "src/dev/server/reader.ts",
    "dev-hooks": "src/dev/loader/hooks.ts",
  },
  // Node can `require` this too, as long as nothing awaits at top level.
  format: "esm",
  target: "es2023",
  clean: true,
  async onSuccess() {
    await Promise.all([buildInspector(), buildCommonJs(names), writeNotices()]);
  },
  removeNodeProtocol: false,
  dts: {
    // From the sources, tsup would check the project once for each entry point.
    entry: Object.fromEntries(names.map((name) => [name, `.cache/declarations/${sourceOf(name)}/index.d.ts`])),
    // type-fest is inlined: loading its 200 files would cost a user's tsc as much as checking a large graph.
    resolve: ["type-fest", /^\.\.?\//],
    compilerOptions: { ignoreDeprecations: "6.0" },
  },
});

import { defineConfig } from "tsup";
import manifest from "./package.json" with { type: "json" };
import { buildInspector } from "./src/inspector/build.js";

const sourceOf = (name: string): string => ({ index: "src", codegen: "codegen" })[name] ?? `src/${name}`;
const names = Object.keys(manifest.exports)
  .filter((path) => path !== "./package.json")
  .map((path) => path.slice(2) || "index");
const entryPoints = Object.fromEntries(names.map((name) => [name, `${sourceOf(name)}/index.ts`]));

export default defineConfig({
  entry: {
    ...entryPoints,
    cli: "src/cli/main.ts",
    workflow: "src/temporal/workflow.ts",
    "dev-worker": "src/cli/dev/worker.ts",
    "dev-reader": "src/cli/dev/reader.ts",
    "dev-resolve": "src/cli/dev/resolve.ts",
  },
  // One ESM build also serves `require`, as long as nothing awaits at top level.
  format: "esm",
  target: "es2023",
  clean: true,
  onSuccess: buildInspector,
  removeNodeProtocol: false,
  dts: {
    // From the sources, tsup would check the project once for each entry point.
    entry: Object.fromEntries(names.map((name) => [name, `.cache/declarations/${sourceOf(name)}/index.d.ts`])),
    // type-fest is inlined: loading its 200 files would cost a user's tsc as much as checking a large graph.
    resolve: ["type-fest", /^\.\.?\//],
    compilerOptions: { ignoreDeprecations: "6.0" },
  },
});

import { writeFile } from "node:fs/promises";
import { build } from "esbuild";

/**
 * Copies the built entry points to dist/cjs, for loaders that cannot `require` an ES module, as Jest's cannot. Node can,
 * and takes the ES modules by the condition `module-sync`. So a program that mixes the two has one copy of the library.
 */
export async function buildCommonJs(names: readonly string[]): Promise<void> {
  const { metafile } = await build({
    entryPoints: [...names, "workflow"].map((name) => `dist/${name}.js`),
    bundle: true,
    packages: "external",
    format: "esm",
    outdir: "dist/cjs",
    write: false,
    metafile: true,
    logLevel: "error",
  });
  // File by file, so that the entry points still share their chunks.
  await build({
    entryPoints: Object.keys(metafile.inputs),
    format: "cjs",
    platform: "node",
    outdir: "dist/cjs",
    supported: { "dynamic-import": false },
    define: {
      "import.meta.url": "__filename",
      "import.meta.filename": "__filename",
      "import.meta.dirname": "__dirname",
    },
  });
  await writeFile("dist/cjs/package.json", '{ "type": "commonjs", "sideEffects": false }\n');
  // One set of types serves both. Under "module": "node16", tsc would object that these are an ES module's.
  for (const name of names) await writeFile(`dist/cjs/${name}.d.ts`, `// @ts-ignore\nexport * from "../${name}.js";\n`);
}

import { cp, readFile } from "node:fs/promises";
import { build } from "esbuild";

/** Bundles the page with all that it needs, so that it loads nothing from elsewhere. Run from the package's root. */
export async function buildInspector(): Promise<void> {
  const outdir = "dist/inspector";
  await build({
    entryPoints: ["src/dev/page/main.tsx", "src/dev/page/styles/main.css"],
    entryNames: "[name]",
    banner: { js: `/*! Includes Preact.\n\n${await readFile("node_modules/preact/LICENSE", "utf8")}*/` },
    bundle: true,
    minify: true,
    format: "esm",
    outdir,
  });
  await cp("src/dev/page/public", outdir, { recursive: true });
}

// Runs the suites that are named, or all, each in a process of its own: npm run bench -- steps types
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";

const folder = join(import.meta.dirname, "suites");
const suites = readdirSync(folder).map((file) => file.replace(/\.ts$/, ""));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : suites;

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`);
for (const suite of chosen) {
  if (!suites.includes(suite)) throw new Error(`There is no suite '${suite}'. Choose from: ${suites.join(", ")}`);
  const { status } = spawnSync(process.execPath, ["--expose-gc", "--import", "tsx", join(folder, `${suite}.ts`)], {
    stdio: "inherit",
    env: { ...process.env, TSX_TSCONFIG_PATH: join(import.meta.dirname, "tsconfig.json") },
  });
  if (status !== 0) process.exitCode = 1;
}

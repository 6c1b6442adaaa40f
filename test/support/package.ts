import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { ROOT } from "./consumer.js";
import { lacking } from "./programs.js";

/** The folder whose package.json has the hosts, and their programs. */
export const HOSTS = join(ROOT, "test/hosts");
export const findHost = (name: string) => join(HOSTS, "node_modules/.bin", name);
export const lacksHosts = () =>
  lacking(existsSync(findHost("bun")), "Bun, Deno, workerd, Next.js, Jest and pnpm", "Run: npm run install:hosts");

/** A user's shell: without what `npm test` and Vitest pass down, and with no telemetry or check for updates. */
export const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|NODE_ENV|NODE_PATH|VITEST)/.test(name),
    ),
  ),
  DO_NOT_TRACK: "1",
  DENO_NO_UPDATE_CHECK: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  npm_config_update_notifier: "false",
  pnpm_config_update_notifier: "false",
};

/** Runs a program as a user would, and fails with all that it printed. */
export function run(cwd: string, [program, ...args]: string[], env: object = {}) {
  return promisify(execFile)(program!, args, { cwd, env: { ...USER_ENV, ...env }, maxBuffer: 2 ** 26 }).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    },
  );
}

/** Packs the built package into a folder, and gives the tarball's path. */
export async function pack(folder: string): Promise<string> {
  // Its script would rebuild dist under the other tests.
  await run(ROOT, ["npm", "pack", "--ignore-scripts", "--pack-destination", folder]);
  return join(folder, `stepgraph-${manifest.version}.tgz`);
}

/** Installs a package with npm in a new project. */
export async function install(project: string, specifier: string, flags: string[] = [], env: object = {}) {
  mkdirSync(project, { recursive: true });
  writeFileSync(join(project, "package.json"), "{}");
  return run(project, ["npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...flags, specifier], env);
}

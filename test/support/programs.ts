import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** Finds a program on the PATH, or in one of these folders. */
export function findProgram(name: string, folders: string[] = []): string | undefined {
  return [...(process.env.PATH ?? "").split(delimiter), ...folders]
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** For `describe.skipIf`: says what is skipped and how to get it. In CI, a skip is a failure. */
export function lacking(found: unknown, what: string, howToInstall: string): boolean {
  if (found) return false;
  if (process.env.CI) throw new Error(`${what} is missing, and CI must not skip its tests. ${howToInstall}`);
  process.stderr.write(`Skipped: the tests that need ${what}. ${howToInstall}\n`);
  return true;
}

/** The other versions of Node to test on, by their major version. */
export function otherNodes(): Map<number, string> {
  const paths = process.env.STEPGRAPH_TEST_NODES?.split(delimiter) ?? [];
  return new Map(paths.map((path) => [Number.parseInt(execFileSync(path, ["-v"]).toString().slice(1), 10), path]));
}

export const lacksNode = (major: number) =>
  lacking(otherNodes().get(major), `Node ${major}`, "List the paths of other Node binaries in STEPGRAPH_TEST_NODES.");

/** They compile native code, so they are no dependencies: an install from git would build them. */
export const lacksNativeSqlite = () =>
  lacking(
    existsSync(join(import.meta.dirname, "../../node_modules/@langchain/langgraph-checkpoint-sqlite")),
    "better-sqlite3, and LangGraph's checkpointer for it",
    "Run: npm run install:sqlite",
  );

const browser = () => findProgram("chromium") ?? findProgram("google-chrome");

export const lacksBrowser = () => lacking(browser(), "Chromium", "Install it with: apt-get install chromium");

export const launchBrowser = () => chromium.launch({ executablePath: browser()! });

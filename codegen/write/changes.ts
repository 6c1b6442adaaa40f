import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { ts } from "ts-morph";
import { createProblem, type Problem } from "../problem.js";
import { ROUTES_FILE, toRoutesPath, toSourcePaths } from "../project/names.js";
import type { WorkspaceProject } from "../project/projects.js";
import type { FilePlan } from "./plan.js";
import { HEADER, isEquivalent } from "./routes-file.js";

/** A file that codegen changed, or under `check` would change. */
export interface Change {
  /** An absolute path. */
  readonly file: string;
  /** A routes file is written or removed. A source file is edited, to import and pass its routes. */
  readonly action: "write" | "remove" | "edit";
}

/** A change that is yet to be made. */
export interface PendingChange extends Change {
  readonly content?: string | Buffer;
}

/** What must change on the disk for a plan, routes file first, or why none of it can. */
export function listChanges({ path, texts }: FilePlan): PendingChange[] | Problem {
  if (!texts) return [];
  const changes: PendingChange[] = [];
  const file = toRoutesPath(path);
  const present = ts.sys.readFile(file);
  if (texts.routes === undefined) {
    if (present?.includes(HEADER)) changes.push({ file, action: "remove" });
  } else if (present === undefined || !isEquivalent(present, texts.routes)) {
    if (present && !present.includes(HEADER) && !texts.importsRoutes)
      return createProblem(
        file,
        "cannot-write",
        "This file is where the routes belong, but stepgraph did not write it. Rename or remove it.",
      );
    changes.push({ file, action: "write", content: texts.routes });
  }
  if (texts.after === texts.before) return changes;

  // Only bytes that are known to be this very text are written over.
  const bytes = readFileSync(path);
  const mark = ["", "\ufeff"].find((start) => bytes.equals(Buffer.from(start + texts.before)));
  if (mark === undefined)
    return createProblem(
      path,
      "cannot-write",
      "This file is not UTF-8, or has just changed. Save it as UTF-8, and run codegen again.",
    );
  return [...changes, { file: path, action: "edit", content: mark + texts.after }];
}

/** The routes files whose source is gone, or no longer mentions a graph. Those of another tsconfig's files stay. */
export function findOrphans({ ownSources, config }: WorkspaceProject): PendingChange[] {
  const plain = new Set(ownSources.filter(({ mayHaveGraph }) => !mayHaveGraph).map(({ path }) => path));
  const folders = new Set(
    [...ownSources.map(({ path }) => path), ...config.fileNames].map((path) => posix.dirname(path)),
  );
  return [...folders]
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => ROUTES_FILE.test(name) && name.endsWith("ts"))
        .map((name) => `${folder}/${name}`),
    )
    .filter((file) => toSourcePaths(file).every((source) => plain.has(source) || !existsSync(source)))
    .filter((file) => ts.sys.readFile(file)?.includes(HEADER))
    .map((file) => ({ file, action: "remove" }));
}

/** Makes a change. */
export function applyChange({ file, content }: PendingChange): void {
  if (content === undefined) rmSync(file, { force: true });
  else writeFileSync(file, content);
}

import { Project, ts } from "ts-morph";
import { disableTypeChecks } from "./library.js";

/** Where ts-morph keeps the compiler's own `lib.*.d.ts`, in memory. */
export const LIB_FOLDER = "/node_modules/typescript/lib";

/** Reads and parses each file once, for as long as it stays the same. */
export class FileCache {
  private readonly texts = new Map<string, string | undefined>();
  private readonly trees = new Map<string, ts.SourceFile>();
  private readonly libs = new Project().getModuleResolutionHost();

  /** A file's text without its byte order mark, or `undefined` if it is missing. */
  read(path: string): string | undefined {
    if (path.startsWith(`${LIB_FOLDER}/`)) return this.libs.fileExists(path) ? this.libs.readFile(path) : undefined;
    if (!this.texts.has(path)) this.texts.set(path, ts.sys.readFile(path));
    return this.texts.get(path);
  }

  /** A file's syntax tree. Projects share one if they agree on how it is parsed and bound. */
  parse(path: string, options: ts.CreateSourceFileOptions, dialect: string): ts.SourceFile | undefined {
    const key = `${path}\0${dialect} ${options.impliedNodeFormat}`;
    const text = this.trees.has(key) ? undefined : this.read(path);
    if (text !== undefined) this.trees.set(key, ts.createSourceFile(path, disableTypeChecks(path, text), options));
    return this.trees.get(key);
  }

  /** Looks at the disk again, and gives the files that have changed. */
  refresh(): Set<string> {
    const changed = new Set([...this.texts.keys()].filter((path) => ts.sys.readFile(path) !== this.texts.get(path)));
    for (const path of changed) this.texts.delete(path);
    for (const [key, { fileName }] of this.trees) if (changed.has(fileName)) this.trees.delete(key);
    return changed;
  }
}

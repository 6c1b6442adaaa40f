import { dirname, normalize, sep } from "node:path";
import { ts } from "ts-morph";
import { isProjectFile } from "./files.js";

/** The file that is run, and the tsconfig.json that is nearest to it. */
export interface Entry {
  readonly file: string;
  readonly tsconfig: string | undefined;
}

/**
 * Tells which tsconfig applies to a file: the nearest one or one that it references, whichever includes the file. So each
 * package of a workspace has its own `paths`. A file that none includes goes by that of the entry.
 */
export class Tsconfigs {
  private readonly configs = new Map<string, ts.ParsedCommandLine | undefined>();
  private readonly included = new Map<string, ReadonlySet<string>>();
  private readonly nearest: string | undefined;
  private readonly ofEntry: string | undefined;

  /** `onRead` is told of each tsconfig of the user's that is read. */
  constructor(
    { file, tsconfig }: Entry,
    private readonly onRead: (file: string) => void,
  ) {
    this.nearest = tsconfig?.replaceAll(sep, "/");
    this.ofEntry = this.findIncluding(file) ?? this.nearest;
  }

  /** The compiler options for a file, as its tsconfig has them. */
  getOptions(file: string): ts.CompilerOptions {
    const path = (isProjectFile(file) ? this.findIncluding(file) : undefined) ?? this.ofEntry;
    return (path === undefined ? undefined : this.read(path))?.options ?? {};
  }

  private findIncluding(file: string): string | undefined {
    const name = file.replaceAll(sep, "/");
    const nearest = ts.findConfigFile(dirname(name), ts.sys.fileExists);
    // Listing a project's files takes long, and with only one tsconfig it would change nothing.
    if (!nearest || (nearest === this.nearest && !this.read(nearest)?.projectReferences?.length)) return nearest;
    const paths = new Set([nearest]);
    for (const path of paths) {
      if (this.listFiles(path).has(name)) return path;
      for (const one of this.read(path)?.projectReferences ?? []) paths.add(ts.resolveProjectReferencePath(one));
    }
    return undefined;
  }

  private read(path: string): ts.ParsedCommandLine | undefined {
    if (!this.configs.has(path))
      this.configs.set(
        path,
        this.parse(path, () => []),
      );
    return this.configs.get(path);
  }

  private listFiles(path: string): ReadonlySet<string> {
    const files = this.included.get(path) ?? new Set(this.parse(path, ts.sys.readDirectory)?.fileNames);
    this.included.set(path, files);
    return files;
  }

  private parse(path: string, readDirectory: ts.ParseConfigHost["readDirectory"]): ts.ParsedCommandLine | undefined {
    const readFile = (file: string): string | undefined => {
      if (isProjectFile(normalize(file))) this.onRead(normalize(file));
      return ts.sys.readFile(file);
    };
    const host = { ...ts.sys, readFile, readDirectory, onUnRecoverableConfigFileDiagnostic() {} };
    return ts.getParsedCommandLineOfConfigFile(path, undefined, host);
  }
}

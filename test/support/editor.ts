import { join } from "node:path";
import ts from "typescript";

/** One file in the language service, as an editor has it. In its text, `¦` marks the cursor. */
export class Editor {
  private readonly path: string;
  private readonly service: ts.LanguageService;
  private text = "";
  private version = 0;

  constructor(folder: string) {
    this.path = join(folder, "editing.ts");
    const read = (file: string) => (file === this.path ? this.text : ts.sys.readFile(file));
    this.service = ts.createLanguageService({
      ...ts.sys,
      useCaseSensitiveFileNames: () => true,
      getCurrentDirectory: () => folder,
      getCompilationSettings: () => ({
        strict: true,
        target: ts.ScriptTarget.ES2023,
        module: ts.ModuleKind.NodeNext,
        types: [],
      }),
      getDefaultLibFileName: ts.getDefaultLibFilePath,
      getScriptFileNames: () => [this.path],
      getScriptVersion: (file) => (file === this.path ? String(this.version) : ""),
      getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(read(file) ?? ""),
    });
  }

  /** `first` finds names to check beforehand, in order. tsc follows a chain backwards, and overflows near 1,000 calls. */
  completions(source: string, first?: RegExp): string[] {
    const cursor = this.open(source);
    for (const { index, 0: found } of first ? source.matchAll(first) : [])
      this.service.getQuickInfoAtPosition(this.path, index + found.length - 1);
    const entries = this.service.getCompletionsAtPosition(this.path, cursor, {})?.entries ?? [];
    return entries.map(({ name }) => name);
  }

  hover(source: string): { type: string; doc: string } {
    const info = this.service.getQuickInfoAtPosition(this.path, this.open(source));
    return { type: ts.displayPartsToString(info?.displayParts), doc: ts.displayPartsToString(info?.documentation) };
  }

  private open(source: string): number {
    this.text = source.replace("¦", "");
    this.version++;
    return source.indexOf("¦");
  }
}

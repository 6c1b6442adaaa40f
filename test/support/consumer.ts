import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

/** The compilers that the published declarations must agree under. */
export const COMPILERS = { "5.9": "typescript-5", "6.0": "typescript", "7": "typescript-7" } as const;

interface Diagnostic {
  file: string;
  line: number;
  text: string;
}

const DEFAULTS = { strict: true, target: "es2023", module: "nodenext", types: [], skipLibCheck: true, noEmit: true };

/** A user's project in a temporary folder, with a copy of the built package among its node_modules. */
export class Consumer {
  readonly folder = mkdtempSync(join(tmpdir(), "stepgraph consumer "));
  private configs = 0;

  constructor() {
    const modules = join(this.folder, "node_modules");
    for (const part of ["dist", "package.json"])
      cpSync(join(ROOT, part), join(modules, "stepgraph", part), { recursive: true });
    for (const name of readdirSync(join(ROOT, "node_modules")))
      symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
    this.write("package.json", '{ "type": "module" }');
  }

  write(file: string, text: string): string {
    const path = join(this.folder, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  }

  /** Runs a compiler's command line on these files. */
  async tsc(files: string[], options: object = {}, compiler: keyof typeof COMPILERS = "6.0") {
    const config = this.write(
      `tsconfig.${this.configs++}.json`,
      JSON.stringify({ compilerOptions: { ...DEFAULTS, ...options }, files }),
    );
    const args = [join(ROOT, "node_modules", COMPILERS[compiler], "bin/tsc"), "-p", config, "--pretty", "false"];
    const output = await new Promise<string>((resolve, reject) =>
      execFile(process.execPath, args, { cwd: this.folder, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
        error && (stderr || !stdout.includes("error TS")) ? reject(error) : resolve(stdout),
      ),
    );
    const errors: Diagnostic[] = Array.from(
      output.matchAll(/^(?:(.+?)\((\d+),\d+\): )?error TS\d+: (.*(?:\n .*)*)/gm),
      ([, file = "", line, text]) => ({
        file,
        line: Number(line),
        text: text!,
      }),
    );
    return { errors, statistic: (name: string) => Number(new RegExp(`^${name}: +([\\d.]+)`, "m").exec(output)?.[1]) };
  }

  remove(): void {
    rmSync(this.folder, { recursive: true });
  }
}

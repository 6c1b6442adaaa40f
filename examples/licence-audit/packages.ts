import { existsSync } from "node:fs";
import { readdir, readFile, realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** An installed package, with its licence as it declares it. */
export interface Package {
  readonly name: string;
  readonly licence: string;
}

/** The folders of all the packages that are installed in a project, each once: nested, scoped and linked ones too. */
export async function findPackages(project: string): Promise<string[]> {
  const modules = join(project, "node_modules");
  if (!existsSync(modules)) throw new Error(`${project} has no node_modules folder. Install its packages first.`);
  const found = new Set<string>();
  const visit = async (folder: string): Promise<void> => {
    for (const name of await readdir(folder).catch(() => [])) {
      const path = join(folder, name);
      if (name.startsWith("@") || name === ".pnpm") await visit(path);
      else if (basename(folder) === ".pnpm") await visit(name === "node_modules" ? path : join(path, "node_modules"));
      else if (existsSync(join(path, "package.json"))) {
        const real = await realpath(path);
        if (!found.has(real) && found.add(real)) await visit(join(real, "node_modules"));
      }
    }
  };
  await visit(modules);
  return [...found].sort();
}

/** Reads a package's manifest. One that cannot be read is a finding, not a reason to stop. */
export async function readPackage(folder: string): Promise<Package> {
  try {
    // TextDecoder drops a byte order mark, which JSON.parse refuses.
    const manifest = JSON.parse(new TextDecoder().decode(await readFile(join(folder, "package.json"))));
    const declared = [manifest.license ?? manifest.licenses ?? []].flat().map((one) => String(one?.type ?? one).trim());
    return {
      name: `${manifest.name ?? basename(folder)}@${manifest.version ?? "?"}`,
      licence: declared.join(" OR ") || "(none)",
    };
  } catch {
    return { name: join(basename(dirname(folder)), basename(folder)), licence: "(unreadable package.json)" };
  }
}

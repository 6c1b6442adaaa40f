import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Consumer, ROOT } from "../support/consumer.js";
import { CHOSEN_PAGES, inFolder, PAGES, read, readExamples } from "../support/docs.js";

const project = new Consumer();
afterAll(() => project.remove());

test("every example in the docs compiles, and each error that one shows is the real one", {
  timeout: 240_000,
}, async () => {
  const blocks = CHOSEN_PAGES.flatMap(readExamples);
  const files = blocks.map(({ file, text: code }) =>
    project.write(file, `${code.replaceAll("@ts-expect-error", "")}\nexport {};`),
  );
  const shown = blocks.flatMap(({ file, text: code }) =>
    code.split("\n").flatMap((line, index) => {
      const text = /@ts-expect-error (.*)/.exec(line)?.[1];
      return text ? [{ file, line: index + 2, text: expect.stringContaining(text) }] : [];
    }),
  );
  const { errors } = await project.tsc(files, { types: ["node"] });
  expect(errors).toEqual(expect.arrayContaining(shown));
  expect(errors.filter(({ file, line }) => !shown.some((one) => one.file === file && one.line === line))).toEqual([]);
  expect(blocks).not.toEqual([]);
});

test("every file of the type layer has an example, which compiles", { timeout: 240_000 }, async () => {
  const files = inFolder("types", ".ts").filter((file) => file !== "types/index.ts");
  const names = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), ([, name]) => name!);
  const declared = files.flatMap((file) =>
    names(read(file), /^export (?:type|interface) (\w+)/gm).map((name) => [name, file] as const),
  );
  const copies = files.flatMap((file) => {
    const examples = names(read(file), /@example([\s\S]*?)\*\//g).map((example) => example.replace(/^ *\* ?/gm, ""));
    expect(examples, file).not.toEqual([]);
    return examples.map((example, index) => {
      const used = new Map(declared.filter(([name]) => new RegExp(`(?<!type )\\b${name}\\b`).test(example)));
      for (const [name] of declared.filter(([name, home]) => home === file && used.has(name))) used.set(name, file);
      const header = Array.from(
        used,
        ([name, home]) => `import type { ${name} } from ${JSON.stringify(join(ROOT, home.replace(".ts", ".js")))};`,
      );
      const values =
        "define, END, entrypoint, LastValue, lastValue, list, MemoryCheckpointer, MemoryStore, Send, START, StateGraph, typed";
      return project.write(
        `${file}.${index}.ts`,
        `${header.join("\n")}\nimport { ${values} } from ${JSON.stringify(join(ROOT, "src/index.js"))};\nimport { z } from "zod";\n${example}`,
      );
    });
  });
  expect((await project.tsc(copies, { types: ["node"] })).errors).toEqual([]);
});

test("every link between the pages leads somewhere", () => {
  const anchors = (page: string) =>
    Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    Array.from(
      read(page)
        .replace(/```[\s\S]*?```|`[^`\n]*`/g, "")
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ).flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchors(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.slice(1).filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("every error code has an entry of its own in docs/errors.md", () => {
  const codes = /type ErrorCode =([^;]*)/.exec(read("src/core/errors.ts"))![1]!.match(/\w+/g)!;
  const entries = read("docs/errors.md").match(/(?<=^### )\w+$/gm)!;
  expect(entries.sort()).toEqual(codes.sort());
});

import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { COMPILERS, Consumer, ROOT } from "../support/consumer.js";
import { wordings } from "./wordings.js";

const CHECKS = join(ROOT, "test-d/checks");
const DIRECTIVE = /\/\/ @ts-expect-error (.*)/;

const project = new Consumer();
afterAll(() => project.remove());

const sources = {
  ...Object.fromEntries(readdirSync(CHECKS).map((file) => [file, readFileSync(join(CHECKS, file), "utf8")])),
  "wordings.ts": wordings,
};
for (const [file, text] of Object.entries(sources)) project.write(file, text.replaceAll("@ts-expect-error", "expects"));

/** Each directive stands for one error on the next line, with its text in the first 300 characters, or after "..." anywhere. */
const expected = Object.entries(sources).flatMap(([file, text]) =>
  text
    .split("\n")
    .flatMap((line, index) =>
      DIRECTIVE.test(line) ? [{ place: `${file}:${index + 2}`, text: DIRECTIVE.exec(line)![1]! }] : [],
    ),
);

const says = (error: string, words: string) =>
  words.startsWith("... ") ? error.includes(words.slice(4)) : error.slice(0, 300).includes(words);

const STRICTEST = { exactOptionalPropertyTypes: true, noUncheckedIndexedAccess: true };

describe.each(Object.keys(COMPILERS) as (keyof typeof COMPILERS)[])("TypeScript %s", (compiler) => {
  test.each([
    ["plain strict", {}],
    ["the strictest options, and skipLibCheck off", { ...STRICTEST, skipLibCheck: false }],
  ])(
    "refuses each mistake in words on its line, and nothing else, under %s",
    { timeout: 180_000 },
    async (_, options) => {
      const { errors } = await project.tsc(Object.keys(sources), options, compiler);
      const found = errors.map(({ file, line, text }) => {
        const place = `${file}:${line}`;
        const wanted = expected.find((one) => one.place === place && says(text, one.text));
        return `${place} ${wanted?.text ?? text}`;
      });
      expect(found.sort()).toEqual(expected.map(({ place, text }) => `${place} ${text}`).sort());
    },
  );

  test("lets a consumer that emits declarations export builders and graphs", { timeout: 180_000 }, async () => {
    let count = 0;
    const exported = sources["correct.ts" as keyof typeof sources].replace(
      /^(?=one\b|two\b|needy\b|sending\b|new State|entrypoint\()/gm,
      () => `export const _${count++} = `,
    );
    const exportAll = (text: string) => text.replace(/^(enum|class|type|const) /gm, "export $1 ");
    const files = [
      project.write("exports.ts", exportAll(exported)),
      ...["define", "choices", "hidden", "named", "waits", "runner"].map((name) =>
        project.write(`exports-${name}.ts`, exportAll(readFileSync(join(CHECKS, `${name}.ts`), "utf8"))),
      ),
    ];
    const options = {
      noEmit: false,
      declaration: true,
      emitDeclarationOnly: true,
      outDir: `out-${compiler}`,
      rootDir: ".",
    };
    expect((await project.tsc(files, options, compiler)).errors).toEqual([]);
    const emitted = files.map((file) => join(`out-${compiler}`, `${basename(file, ".ts")}.d.ts`));
    expect((await project.tsc(emitted, { skipLibCheck: false }, compiler)).errors).toEqual([]);
    expect(count).toBeGreaterThan(40);
  });
});

test("the docs list each mistake with its error", () => {
  const page = readFileSync(join(ROOT, "docs/type-checks.md"), "utf8");
  const listed = Object.values(sources).flatMap((text) => [
    ...text.matchAll(/\/\/ Mistake: (.*)[\s\S]*?@ts-expect-error (?:\.{3} )?(.*)/g),
  ]);
  expect(listed.length).toBeGreaterThan(60);
  expect(
    listed
      .filter(
        ([, name, error]) => !page.split("\n").some((line) => line.includes(`| ${name} `) && line.includes(error!)),
      )
      .map(([, name]) => name),
  ).toEqual([]);
});

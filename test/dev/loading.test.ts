import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import { describe, test } from "vitest";
import { lacksNode, otherNodes } from "../support/programs.js";
import { createProject, ROOT, startDev } from "./support.js";

const windows = (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;

// A Command, the free interrupt() and a codec each work only if the file and the server share one copy of stepgraph.
const FILES = {
  "tsconfig.json": windows('{\n// aliases\n"compilerOptions": { "paths": { "@lib/*": ["./my lib/*"] } },\n}'),
  "my lib/price.ts": windows(
    "export class Price {\n constructor(readonly cents: number) {}\n}\nexport enum Unit { Cent = 'c' }",
  ),
  "src/word.ts": windows("export const word: string = 'first';\n"),
  "src/my graph.ts": windows(`
    import { Command, interrupt, lastValue, MemoryCheckpointer, START, StateGraph } from "stepgraph";
    import { Price, Unit } from "@lib/price.js";
    import { word } from "./word.js";
    const codecs = [{ name: "Price", type: Price, encode: (p: Price) => p.cents, decode: (c: number) => new Price(c) }];
    export const shop = new StateGraph({ price: lastValue<Price>().optional(), text: lastValue<string>().optional() })
      .addNode("quote", () => new Command({ goto: "sell", update: { price: new Price(5) } }))
      .addNode("sell", (s) => ({ text: [interrupt("Buy?"), word, s.price instanceof Price, Unit.Cent].join(" ") }))
      .addEdge(START, "quote")
      .compile({ checkpointer: new MemoryCheckpointer({ codecs }) });`),
};

// Each part adds a word, in a way of writing or importing that projects use.
const DIALECTS = {
  "tsconfig.json": '{ "extends": "./base.json" }',
  "base.json": '{ "compilerOptions": { "jsx": "react", "jsxFactory": "h" } }',
  "data.json": windows('{ "word": "json" }'),
  "count.ts": "export const loads = [import.meta.url.split('/').at(-1)];",
  "folder/index.ts": 'export * from "./star"; export default "default";',
  "folder/star.ts": 'export namespace Words { export const star = "star"; }',
  "old.cts": 'const { basename } = require("node:path"); export const old: string = basename(__filename);',
  "plain.js": 'import { Words } from "./folder"; export const plain = Words.star + ".js";',
  "view.tsx": "const h = (tag: string) => tag; export const view = <jsx />;",
  "lazy.ts": 'import { loads } from "./count.ts"; loads.push("lazy");',
  "modern.ts": `
    const named = (_: unknown, { name }: ClassMethodDecoratorContext) => () => name;
    class Box { @named decorated() {} }
    export const used = [new Box().decorated()];
    { using _ = { [Symbol.dispose]: () => used.push("disposed") }; }`,
  "graph.mts": `
    import { lastValue, START, StateGraph } from "stepgraph";
    import data, { word } from "./data.json";
    import first, { Words } from "./folder";
    import { loads } from "./count.js";
    import { old } from "./old.cjs";
    import { plain } from "./plain.js";
    import { view } from "./view";
    import { used } from "./modern";
    await import("./lazy");
    const words = [data.word, word, first, Words.star, loads, old, plain, view, used];
    export const graph = new StateGraph({ text: lastValue<string>().optional() })
      .addNode("say", () => ({ text: words.flat().join(" ") }))
      .addEdge(START, "say")
      .compile();`,
};

const configure = (compilerOptions: object, rest = {}) => JSON.stringify({ compilerOptions, ...rest });

// The tsconfig.json only references others, as Vite's does, and "@/" means another folder in each package.
const WORKSPACE = {
  "tsconfig.json":
    '{ "files": [], "references": [{ "path": "./tsconfig.node.json" }, { "path": "./tsconfig.app.json" }] }',
  "tsconfig.node.json": configure({ paths: { "@/*": ["./wrong/*"] } }, { include: ["vite.config.ts"] }),
  "tsconfig.app.json": configure(
    {
      isolatedModules: true,
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
      jsx: "preserve",
      jsxFactory: "h",
    },
    { extends: "./paths.json", include: ["src"] },
  ),
  "paths.json": configure({ paths: { "@/*": ["./src/*"] } }),
  "src/word.ts": 'export const word = "app";',
  "src/next/word.ts": 'export const word = "next";',
  "src/view.tsx": "const h = (tag: string) => tag; export const view = <jsx />;",
  "src/entity.ts": `
    export const types: string[] = [];
    Object.assign(Reflect, { metadata: (_: string, type: Function) => () => void types.push(type.name) });
    class Entity { @(() => {}) made!: Date; }`,
  "outside.ts": 'export { word as outside } from "@/word";',
  "lib/package.json": '{ "name": "lib", "type": "module" }',
  "lib/tsconfig.json": configure({ paths: { "@/*": ["./parts/*"] } }),
  "lib/main.ts": 'export { word as lib } from "@/word";',
  "lib/parts/word.ts": 'export const word = "lib";',
  "node_modules/old/package.json": "{}",
  "node_modules/old/deep.js": 'exports.deep = "deep";',
  "node_modules/new/package.json": '{ "type": "module", "exports": { "import": "./main.js" } }',
  "node_modules/new/main.js": 'export const only = "import";',
  "src/graph.ts": `
    import { lastValue, START, StateGraph } from "stepgraph";
    import { word } from "@/word";
    import { lib } from "lib/main";
    import { deep } from "old/deep";
    import { only } from "new";
    import { outside } from "../outside";
    import { types } from "./entity";
    import { view } from "./view";
    export const graph = new StateGraph({ text: lastValue<string>().optional() })
      .addNode("say", () => ({ text: [word, outside, lib, deep, only, types, view].join(" ") }))
      .addEdge(START, "say")
      .compile();`,
};

for (const major of [undefined, 22, 24]) {
  describe.skipIf(major && lacksNode(major))(`on ${major ? `Node ${major}` : "this Node"}`, () => {
    test.concurrent.for(["module", "commonjs"])(
      "a %s project loads, and keeps its threads when an import changes",
      async (type, { expect, onTestFinished }) => {
        const project = createProject({ ...FILES, "package.json": JSON.stringify({ type }) });
        // The project's own copy is another than the command's.
        for (const part of ["package.json", "dist"])
          cpSync(join(ROOT, part), join(project.folder, "node_modules/stepgraph", part), { recursive: true });
        const dev = await startDev(ROOT, [join(project.folder, "src/my graph.ts")], major && otherNodes().get(major));
        onTestFinished(() => dev.stop().then(project.remove));
        expect(await dev.settled()).toMatch(/^Loaded .*my graph\.ts: shop\n$/);

        const client = new Client({ apiUrl: dev.url });
        const { thread_id } = await client.threads.create();
        await client.runs.wait(thread_id, "shop", { input: {} });
        project.write("src/word.ts", "export const word: string = 'second';");
        await dev.printed(/Loaded/);

        const values = await client.runs.wait(thread_id, "shop", { command: { resume: "yes" } });
        expect(values).toMatchObject({ text: "yes second true c" });
      },
    );

    test.concurrent.for(["module", "commonjs"])(
      "a %s project may mix formats, and each of its files is watched",
      async (type, { expect, onTestFinished }) => {
        const project = createProject({ ...DIALECTS, "package.json": JSON.stringify({ type }) });
        const dev = await startDev(project.folder, ["graph.mts"], major && otherNodes().get(major));
        onTestFinished(() => dev.stop().then(project.remove));
        const say = () => new Client({ apiUrl: dev.url }).runs.wait(null, "graph", { input: {} });
        expect(await dev.settled()).toBe("Loaded graph.mts: graph\n");
        const rest = "default star count.ts lazy old.cts star.js jsx decorated disposed";
        expect(await say()).toEqual({ text: `json json ${rest}` });

        project.write("data.json", '{ "word": "new" }');
        await dev.settled();
        expect(await say()).toEqual({ text: `new new ${rest}` });
      },
    );

    test.concurrent.for(["module", "commonjs"])(
      "in a %s workspace, imports mean what they do to a bundler, by each file's own tsconfig",
      async (type, { expect, onTestFinished }) => {
        const project = createProject({ ...WORKSPACE, "package.json": JSON.stringify({ type }) });
        symlinkSync(join(project.folder, "lib"), join(project.folder, "node_modules/lib"));
        const dev = await startDev(project.folder, ["src/graph.ts"], major && otherNodes().get(major));
        onTestFinished(() => dev.stop().then(project.remove));
        const say = () => new Client({ apiUrl: dev.url }).runs.wait(null, "graph", { input: {} });
        expect(await dev.settled()).toMatch(/^Loaded .*graph\.ts: graph\n$/);
        expect(await say()).toEqual({ text: "app app lib deep import Date jsx" });

        project.write("paths.json", configure({ paths: { "@/*": ["./src/next/*"] } }));
        await dev.settled();
        expect(await say()).toEqual({ text: "next next lib deep import Date jsx" });
      },
    );
  });
}

test("a type that is exported again as a value is explained", async ({ expect, onTestFinished }) => {
  const project = createProject({
    "state.ts": "export interface State {}",
    "graph.ts": 'export { State } from "./state";',
  });
  const dev = await startDev(project.folder);
  onTestFinished(() => dev.stop().then(project.remove));
  expect(await dev.settled()).toMatch(/graph\.ts:1.*'State'.*write `export type`/s);
});

test("an await at the top of a CommonJS file is explained", async ({ expect, onTestFinished }) => {
  const project = createProject({ "package.json": "{}", "graph.ts": "export const one = await 1;" });
  const dev = await startDev(project.folder);
  onTestFinished(() => dev.stop().then(project.remove));
  expect(await dev.settled()).toMatch(/graph\.ts:\d.*end its name in \.mts/s);
});

import { cpSync } from "node:fs";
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
  });
}

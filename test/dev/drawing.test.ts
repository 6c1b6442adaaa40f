import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createProject, ROOT, startDev } from "./support.js";

test("where a Command leads is read from the source, if the compiled graph does not know", {
  timeout: 90_000,
}, async () => {
  const paths = { stepgraph: [join(ROOT, "src/index.ts")] };
  const project = createProject({
    "tsconfig.json": JSON.stringify({ compilerOptions: { strict: true, module: "nodenext", paths } }),
    "graph.ts": `
      import { Command, END, START, StateGraph } from "stepgraph";
      export const jump = new StateGraph({})
        .addNode("here", () => new Command({ goto: "there" }))
        .addNode("there", () => {})
        .addEdge(START, "here")
        .addEdge("there", END)
        .compile();`,
  });
  const dev = await startDev(project.folder);
  onTestFinished(() => dev.stop().then(project.remove));
  const get = async (route: string) => (await fetch(`${dev.url}/inspector/${route}?graph=jump`)).json();

  const arrow = 'data-from="here" data-to="there"';
  expect((await get("graph")).svg).not.toContain(arrow);
  expect(await get("drawing")).toContain(arrow);
});

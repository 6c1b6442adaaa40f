import { expect, onTestFinished, test } from "vitest";
import { Project } from "../codegen/project.js";
import { createProject, startDev } from "../dev/support.js";
import { readCommands, readExamples, readFile } from "../support/docs.js";

test("the commands in docs/codegen.md print and write what it shows", async () => {
  const page = "docs/codegen.md";
  const project = new Project({ "graph.ts": readFile(page, "graph.ts") });
  const commands = readCommands(page);
  expect(commands).not.toEqual([]);
  for (const { args, output } of commands) expect((await project.run(...args)).out).toBe(output);
  expect(readExamples(page).map(({ text }) => text)).toContain(project.read("graph.routes.gen.ts"));
});

test("the command in docs/inspector.md prints what it shows", async () => {
  const page = "docs/inspector.md";
  const project = createProject({ "graph.ts": readFile(page, "graph.ts") });
  onTestFinished(project.remove);
  const { args, output } = readCommands(page)[0]!;
  const dev = await startDev(project.folder, args.slice(1));
  onTestFinished(async () => void (await dev.stop()));
  expect(dev.greeting.replace(/:\d+/, ":2024") + (await dev.settled())).toBe(output);
});

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, lastValue, START, StateGraph } from "stepgraph";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { createProject, startDev } from "../../dev/support.js";
import type { Inspector } from "../support.js";

const SOURCE = `
  import { lastValue, START, StateGraph } from "stepgraph";
  import { SqliteCheckpointer } from "stepgraph/sqlite";
  const builder = new StateGraph({ invoice: lastValue<string>(), paid: lastValue<unknown>().optional() })
    .addNode("pay", () => { throw new Error("This must not run."); })
    .addEdge(START, "pay");
  export const billing = builder.compile({ checkpointer: new SqliteCheckpointer("real.db") });
  export const unstored = builder.compile();`;

export function testReadOnly({ openUrl }: Inspector) {
  test("shows the threads of a real database as another process writes them, and changes nothing", async () => {
    const project = createProject({ "graph.ts": SOURCE });
    const checkpointer = new SqliteCheckpointer(join(project.folder, "real.db"));
    const create = (node: string) =>
      StateGraph.dynamic({ invoice: lastValue<string>(), paid: lastValue<unknown>().optional() })
        .addNode(node, (_, { interrupt }) => ({ paid: interrupt("Pay it?") }))
        .addEdge(START, node)
        .compile({ checkpointer });
    const [billing, other] = [create("pay"), create("ship")];
    await billing.invoke({ invoice: "March rent" }, { threadId: "march", metadata: { user: "ada" } });
    await other.invoke({ invoice: "parcel" }, { threadId: "parcel" });
    const dev = await startDev(project.folder, ["graph.ts", "--read-only"]);
    onTestFinished(() => Promise.all([dev.stop(), checkpointer.close()]).then(project.remove));
    expect(await dev.settled()).toMatch(/: billing\n$/);
    const readFiles = () =>
      ["real.db", "real.db-wal"].map((name) => readFileSync(join(project.folder, name), "base64"));
    const before = readFiles();

    const { page, field, threads, steps, shows, alerts } = await openUrl(dev.url);
    await threads.filter({ hasText: "parcel" }).click();
    await alerts("ran nodes that 'billing' lacks");
    await field("Search threads").fill("user=ada");
    await threads.filter({ hasText: "March rent" }).click();
    await shows("Details", /pay asks.*Pay it\?.*march/);
    expect(await page.locator("form, [aria-disabled]").count()).toBe(0);
    for (const path of ["run", "edit", "delete"]
      .map((route) => `/inspector/${route}?graph=billing&thread=march`)
      .concat("/threads"))
      expect((await fetch(dev.url + path, { method: "POST", body: "{}" })).status).toBe(403);
    expect(readFiles()).toEqual(before);
    expect(existsSync(join(project.folder, ".stepgraph"))).toBe(false);

    await billing.invoke(new Command({ resume: "in full" }), { threadId: "march" });
    await shows("Answers", "in full");
    await checkpointer.prune({ threadId: "march", keepLast: 1 });
    await page.reload();
    await shows("Changes", "has been pruned");
    expect(await steps.count()).toBe(1);
  });
}

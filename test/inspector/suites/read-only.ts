import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, lastValue, START, StateGraph } from "stepgraph";
import { createRunner } from "stepgraph/runner";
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
  export const shipping = new StateGraph({ box: lastValue<string>().default("small"), paid: lastValue<unknown>().optional() })
    .addNode("ship", () => {})
    .addEdge(START, "ship")
    .compile({ name: "shipping", checkpointer: new SqliteCheckpointer("real.db") });
  export const unstored = builder.compile();`;

export function testReadOnly({ openUrl }: Inspector) {
  test("shows the threads of a real database as another process writes them, and changes nothing", async () => {
    const project = createProject({ "graph.ts": SOURCE });
    const checkpointer = new SqliteCheckpointer(join(project.folder, "real.db"));
    const create = (node: string) =>
      StateGraph.dynamic({ invoice: lastValue<string>(), paid: lastValue<unknown>().optional() })
        .addNode(node, (_, { interrupt }) => ({ paid: interrupt("Pay it?") }))
        .addEdge(START, node)
        .compile({ name: node, checkpointer });
    const [billing, other] = [create("pay"), create("ship")];
    await billing.invoke({ invoice: "March rent" }, { threadId: "march", metadata: { user: "ada" } });
    await other.invoke({ invoice: "parcel" }, { threadId: "parcel" });
    await other.invoke({ invoice: "crate", paid: "late" }, { threadId: "crate" });
    await createRunner({ graphs: { billing } }).start("billing", { invoice: "May" }, { threadId: "may", at: "2d" });
    const dev = await startDev(project.folder, ["graph.ts", "--read-only"]);
    onTestFinished(() => Promise.all([dev.stop(), checkpointer.close()]).then(project.remove));
    expect(await dev.settled()).toMatch(/: billing, shipping\n$/);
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
    const queued = await openUrl(`${dev.url}/#graph=shipping&thread=may`);
    await queued.shows("Queued runs", " left");
    // This graph has only one of the keys of that input.
    await queued.lists("paid: late, invoice: crate");
    expect(await queued.page.locator("form, [aria-disabled]").count()).toBe(0);
    for (const path of ["run", "edit", "delete", "withdraw"]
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

// Tests the examples' graphs as their authors would, with `stepgraph/testing`. Between them, the tests take every route.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, END, MemoryCheckpointer, Send } from "stepgraph";
import { createRunner } from "stepgraph/runner";
import {
  Coverage,
  checkReplay,
  DEADLINE,
  mockClock,
  runNode,
  scriptedModel,
  trackEffect,
  verifyThreads,
  withNodes,
} from "stepgraph/testing";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { createAudit } from "../../examples/licence-audit/graph.js";
import { graph as rag } from "../../examples/rag/graph.js";
import { search } from "../../examples/rag/library.js";
import { createOrders, createReport } from "../../examples/shop/graph.js";
import { createReview } from "../../examples/workers/graph.js";

/** Fails the suite unless its tests have taken all the edges and routes of the graphs that it tracks. */
function requireCoverage() {
  const coverage = new Coverage();
  afterAll(() => expect(coverage.report(), String(coverage)).toMatchObject({ missed: [], unknown: [] }));
  return coverage;
}

describe("the shop", () => {
  const coverage = requireCoverage();
  const open = () => {
    const [checkpointer, letters] = [new MemoryCheckpointer(), [] as string[]];
    const send = trackEffect("send", async (_: string, text: string) => void letters.push(text));
    return {
      checkpointer,
      letters,
      context: { send, patienceMs: 86_400_000 },
      orders: coverage.track(createOrders(checkpointer)),
    };
  };
  const paid = { name: "paid", data: { cents: 4900 } } as const;

  test("asks the director if the manager stays silent", async () => {
    const { orders, context } = open();
    const { update, goto, answered } = await runNode(orders, "approve", {
      state: { item: "piano" },
      context,
      answers: [DEADLINE, false],
    });
    expect(answered.map(({ value }) => value.approver)).toEqual(["manager", "director"]);
    expect([update, goto]).toEqual([{ outcome: "refused" }, [END]]);
  });

  test("sends each letter once, wherever it crashes", async () => {
    const { orders, context, letters } = open();
    const { values } = await checkReplay(
      orders,
      { item: "kettle" },
      { context, answers: [DEADLINE, true], mail: [paid] },
    );
    expect(values.outcome).toBe("shipped");
    expect(letters.map((text) => text.split(":")[0])).toEqual([
      "To the manager",
      "To the director",
      "To the warehouse",
    ]);
  });

  test("gives up on an order that stays unpaid for an hour", async () => {
    const { orders, context, checkpointer } = open();
    const [clock, thread] = [mockClock(orders), { threadId: "1" }];
    const runner = createRunner({ graphs: { orders }, context: { orders: () => context } });
    await runner.start("orders", { item: "mug" }, thread);
    await runner.tick();
    await orders.invoke(new Command({ resume: true }), { ...thread, context });
    expect(await verifyThreads({ orders, report: createReport(checkpointer) })).toEqual({
      checked: 1,
      stranded: 0,
      causes: [],
    });
    clock.advance("1h");
    await runner.tick();
    expect((await orders.getState(thread))?.values.outcome).toBe("unpaid");
  });
});

describe("the retrieval", () => {
  const graph = requireCoverage().track(rag);
  const question = "When do I get my money back?";

  test("searches again in other words if nothing is of use", async () => {
    const model = scriptedModel(["no", "refund duration", "yes", "Within five working days."]);
    const { values } = await checkReplay(graph, { question }, { context: { model, search } });
    expect(values).toMatchObject({ answer: "Within five working days.", sources: [{ title: "Refunds" }] });
  });

  test("says so if the second search finds nothing either", async () => {
    const blind = withNodes(graph, { retrieve: () => ({ candidates: [] }) });
    const { values } = await blind.invoke({ question }, { context: { model: scriptedModel(["refund"]), search } });
    expect(values.answer).toBe("Nothing in the help pages answers this.");
  });
});

describe("the licence audit", () => {
  const audit = requireCoverage().track(createAudit(new MemoryCheckpointer()));

  test("asks once about each licence that is not allowed", async () => {
    const project = mkdtempSync(join(tmpdir(), "stepgraph audit "));
    onTestFinished(() => rmSync(project, { recursive: true }));
    for (const [name, license] of Object.entries({ a: "MIT", b: "GPL-3.0-only", c: "GPL-3.0-only" })) {
      mkdirSync(join(project, "node_modules", name), { recursive: true });
      writeFileSync(
        join(project, "node_modules", name, "package.json"),
        JSON.stringify({ name, version: "1.0.0", license }),
      );
    }
    const { values } = await checkReplay(audit, { project }, { answers: [false] });
    expect(values.report).toContain("3 packages, 2 with a rejected licence.");
  });

  test("sends an open licence to be decided", async () => {
    const { goto } = await runNode(audit, "judge", { state: { packages: [{ name: "b", licence: "GPL" }] } });
    expect(goto).toEqual([new Send("decide", { licence: "GPL", packages: ["b"] })]);
  });
});

describe("the review", () => {
  const review = requireCoverage().track(createReview(new MemoryCheckpointer()));

  test("publishes a finding for each document", async () => {
    const quick = withNodes(review, { check: ({ document }) => ({ findings: [`${document} is fine`] }) });
    const { values } = await checkReplay(
      quick,
      { documents: ["a", "b"] },
      { answers: ({ value }) => value === "Publish 2 findings?" },
    );
    expect(values).toMatchObject({ findings: ["a is fine", "b is fine"], published: true });
  });
});

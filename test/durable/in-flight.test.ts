import { cpSync, readFileSync } from "node:fs";
import { DatabaseSync } from "@photostructure/sqlite";
import { type Checkpointer, Command } from "stepgraph";
import { PostgresCheckpointer } from "stepgraph/postgres";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { lacksPostgres, runSql, startPostgres, type TestPostgres } from "../support/postgres.js";
import { codecs, readHistory, scenarios, toPlain, World } from "./fixtures/in-flight/scenarios.js";
import { fixtures, scratchFiles } from "./support.js";

type Fixture = { checkpointer: Checkpointer; rows: any[] };

async function answerAll(graph: any, thread: { threadId: string }) {
  for (let round = 0; round < 3; round++) {
    const { interrupts } = await graph.getState(thread);
    const resume = Object.fromEntries(interrupts.map(({ id }: { id: string }) => [id, "yes"]));
    const run = await graph.invoke(interrupts.length > 0 ? new Command({ resume }) : null, thread);
    if (run.status === "done") return run;
  }
}

function carriesOn(open: () => Promise<Fixture>) {
  let fixture: Fixture;
  beforeAll(async () => {
    fixture = await open();
  });
  afterAll(() => fixture.checkpointer.close());

  test.concurrent.each(Object.keys(scenarios))("a thread carries on: %s", async (name) => {
    const { history: seen, ...outside } = JSON.parse(fixture.rows.find((row) => row.name === name).json);
    const world = Object.assign(new World(fixture.checkpointer, name, true), outside);
    const { graph, isKilled, finish = () => answerAll(graph, world.thread), ...expected } = scenarios[name]!(world);

    const history = await readHistory(graph, world.thread);
    if (isKilled && history.length > seen.length) {
      // Format 1 showed what a killed run had done under the id of the checkpoint before it.
      const [{ checkpointId, parentId, ...progress }, ...older] = seen;
      expect(history).toMatchObject([{ ...progress, parentId: checkpointId }, { checkpointId }, ...older]);
    } else expect(history).toEqual(seen);

    const run = await finish();
    const effects = expected.effects.split(" ").filter(Boolean);
    expect(world.effects.toSorted()).toEqual(effects.toSorted());
    expect(run).toMatchObject({ status: "done" });
    expect(run.unusedAnswers).toBeUndefined();
    expect(run.values.log ?? run.values).toEqual(expected.result ?? effects);
    for (const snapshot of history)
      expect(toPlain(await graph.getState({ ...world.thread, checkpointId: snapshot.checkpointId }))).toEqual(snapshot);
    expect(await readHistory(graph, { ...world.thread, before: history[0].checkpointId })).toEqual(history.slice(1));
  });
}

const createPath = scratchFiles();
describe.each(fixtures(".sqlite", "in-flight"))("%s", (_, file) =>
  carriesOn(async () => {
    const copy = createPath();
    cpSync(file, copy);
    const db = new DatabaseSync(copy);
    const rows = db.prepare("SELECT * FROM seen").all();
    db.close();
    return { checkpointer: new SqliteCheckpointer(copy, { codecs }), rows };
  }),
);

describe.skipIf(lacksPostgres())("PostgreSQL", () => {
  let server: TestPostgres;
  beforeAll(async () => {
    server = await startPostgres(["fsync=off"]);
  });
  afterAll(() => server.stop());

  describe.each(fixtures(".postgres.sql", "in-flight"))("%s", (_, file) =>
    carriesOn(async () => {
      const url = await server.createDatabase();
      await runSql(url, readFileSync(file, "utf8"));
      return { checkpointer: new PostgresCheckpointer(url, { codecs }), rows: await runSql(url, "SELECT * FROM seen") };
    }),
  );
});

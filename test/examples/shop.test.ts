import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { afterAll, expect, test, vi } from "vitest";
import { ROOT } from "../support/consumer.js";

const data = mkdtempSync(join(tmpdir(), "stepgraph shop "));
const program = join(ROOT, ".cache", "shop.mjs");
let shop: ChildProcess | undefined;
afterAll(() => {
  shop?.kill("SIGKILL");
  rmSync(data, { recursive: true });
});

const until = <T>(check: () => Promise<T> | T) => vi.waitFor(check, { timeout: 90_000, interval: 50 });
const listLetters = () =>
  readdirSync(join(data, "letters")).map((name) => readFileSync(join(data, "letters", name), "utf8"));

test("the shop carries on after a kill at each of its letters", { timeout: 240_000 }, async () => {
  await build({
    entryPoints: [join(ROOT, "examples/shop/main.ts")],
    outfile: program,
    bundle: true,
    format: "esm",
    platform: "node",
    logLevel: "error",
    external: ["@photostructure/sqlite", "better-sqlite3"],
  });
  const killedAt = new Set<string>();
  let [address, patience, isDone] = ["", "0.2", false];
  const start = () => {
    const flags = ["--data", data, "--port", "0", "--patience", patience, "--cron", "*/2 * * * * *"];
    const child = spawn(process.execPath, [program, ...flags], { stdio: ["ignore", "pipe", "inherit"] });
    createInterface(child.stdout).on("line", (line) => {
      address = /http:\S+/.exec(line)?.[0] ?? address;
      const letter = line.replace(/\d+ orders/, "");
      if (!letter.startsWith("To ") || killedAt.has(letter) || isDone) return;
      killedAt.add(letter);
      child.kill("SIGKILL");
    });
    child.once("exit", (_, signal) => signal === "SIGKILL" && !isDone && start());
    shop = child;
  };
  const call = (method: string, path: string, body?: object) =>
    until(async () => {
      const response = await fetch(address + path, { method, body: JSON.stringify(body) });
      expect(response.ok).toBe(true);
      return response.status === 200 ? ((await response.json()) as any) : undefined;
    });
  start();

  await call("PUT", "/orders/1", { item: "piano" });
  await until(async () => expect(await call("GET", "/orders/1")).toMatchObject({ status: "done", outcome: "refused" }));

  patience = "3600";
  const restarted = once(shop!, "exit");
  shop!.kill("SIGKILL");
  await restarted;
  const paid = { event: "e1", order: "2", mail: { name: "paid", data: { cents: 4900 } } };
  await call("POST", "/webhook", paid);
  await call("PUT", "/orders/2", { item: "kettle" });
  await call("POST", "/webhook", paid);
  await until(async () => {
    const { status, questions, outcome } = await call("GET", "/orders/2");
    if (status === "paused" && questions[0])
      await fetch(`${address}/orders/2/answers`, { method: "POST", body: JSON.stringify({ [questions[0].id]: true }) });
    expect(outcome).toBe("shipped");
  });
  await until(() => expect(listLetters().filter((text) => text.includes("owner")).length).toBeGreaterThan(1));

  await call("GET", "/orders/2");
  isDone = true;
  shop!.kill("SIGTERM");
  expect(await once(shop!, "exit")).toEqual([0, null]);
  expect(
    listLetters()
      .filter((text) => !text.includes("owner"))
      .sort(),
  ).toEqual([
    "To the director: please approve the piano.",
    "To the manager: please approve the kettle.",
    "To the manager: please approve the piano.",
    "To the warehouse: ship the kettle, paid with 4900 cents.",
  ]);
  expect(killedAt.size).toBe(5);
});

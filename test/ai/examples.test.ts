import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { calls, localProvider, says } from "./provider.js";

async function run(example: string, input = "", baseURL = ""): Promise<string> {
  const env = { ...process.env, MODEL_BASE_URL: baseURL, MODEL_ID: baseURL && "small", MODEL_API_KEY: "" };
  const running = promisify(execFile)(process.execPath, ["--import", "tsx", `examples/${example}/main.ts`], { env });
  running.child.stdin!.end(input);
  const { stdout, stderr } = await running;
  expect(stderr).toBe("");
  expect(stdout).toMatch(baseURL ? /^Running on small/ : /^Running on a scripted model/);
  return stdout;
}

test("the approval example refunds when it is allowed to", async () => {
  expect(await run("approval", "y\n")).toMatch(
    /calls lookUp.*Allow refund.*Refunded 49 euros.*agent: Your money is on its way/s,
  );
});

test("the approval example takes a provider, and takes silence for no", async () => {
  const { baseURL, requests } = await localProvider(calls("refund", { id: "A17", euros: 30 }), says("No luck"));
  expect(await run("approval", "", baseURL)).toMatch(/Allow refund .*\nagent: No luck/);
  expect(requests[1]!.body.messages.at(-1).content).toContain("denied");
});

test("the supervisor example hands over to each specialist", async () => {
  expect((await run("supervisor")).match(/^\w+: .*/gm)).toEqual([
    "trains: A train to Ghent leaves at 9:12.",
    "hotels: The Station Hotel in Ghent has a room for 80 euros.",
    "supervisor: Your train and your room are found.",
  ]);
});

test("the research example answers each question in order, and sums up", async () => {
  expect(await run("research")).toMatch(/- What .* Sun.\n- How .* day.\n- When .* moon.\n\nThe Moon and the Sun raise/);
});

test("the research example takes a provider", async () => {
  const { baseURL, requests } = await localProvider(says('{"questions":["Why?","How?"]}'), says("So."));
  expect(await run("research", "", baseURL)).toContain("- Why? So.\n- How? So.\n\nSo.");
  expect(requests).toHaveLength(6);
});

test("the rag example searches again in other words, and names its source", async () => {
  expect(await run("rag")).toContain("Within five working days.\nSource: Refunds");
});

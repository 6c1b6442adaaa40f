// SIMULATE is a number of seeds, or a time such as "60s". SEED is the first seed.
import "./clock.js";
import { expect, test } from "vitest";
import { generate } from "./generate.js";
import { shrink } from "./shrink.js";
import { simulate } from "./simulate.js";

const { SIMULATE = "100", SEED = "0" } = process.env;

test("disturbed runs repeat nothing, skip nothing, and end as undisturbed ones do", { timeout: 0 }, async () => {
  const [, amount, isTimed] = /^([1-9]\d*)(s?)$/.exec(SIMULATE) ?? expect.fail(`SIMULATE is '${SIMULATE}'.`);
  if (!/^\d+$/.test(SEED)) expect.fail(`SEED is '${SEED}'.`);
  const start = Date.now();
  for (let count = 0; (isTimed ? (Date.now() - start) / 1000 : count) < Number(amount); count++) {
    const seed = Number(SEED) + count;
    const scenario = generate(seed);
    const violation = await simulate(scenario);
    if (!violation) continue;
    const [smallest, trace] = [await shrink(scenario, violation), [] as string[]];
    await simulate(smallest, trace);
    const again = `Run it again with SEED=${seed} SIMULATE=1. It shrinks to:`;
    expect.fail([`Seed ${seed}: ${violation.message}`, again, JSON.stringify(smallest), ...trace].join("\n"));
  }
});

test("a seed decides all that happens", async () => {
  const record = async (seed: number) => {
    const trace: string[] = [];
    await simulate(generate(seed), trace);
    return trace.join("\n").replaceAll(/interrupt_\w+|\d{10}-\w+/g, "an id");
  };
  for (let seed = 0; seed < 20; seed++) expect(await record(seed)).toBe(await record(seed));
  expect(await record(0)).not.toBe(await record(1));
});

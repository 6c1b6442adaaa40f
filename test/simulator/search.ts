// SIMULATE is a number of seeds, or a time such as "60s". SEED is the first seed.
import { expect } from "vitest";
import type { Setting } from "./scenario.js";
import { shrink } from "./shrink.js";
import type { Violation } from "./world.js";

/** A kind of scenario. */
export interface Simulation<Scenario> {
  generate(seed: number): Scenario;
  /** Gives what went wrong. `trace` takes the events. */
  simulate(scenario: Scenario, trace?: string[]): Promise<Violation | undefined>;
}

/** Tries seed after seed, and fails with the first that breaks a property, shrunk. */
export async function search<Scenario extends Setting>(
  { generate, simulate }: Simulation<Scenario>,
  seeds: number,
): Promise<void> {
  const { SIMULATE = String(seeds), SEED = "0" } = process.env;
  const [, amount, isTimed] = /^([1-9]\d*)(s?)$/.exec(SIMULATE) ?? expect.fail(`SIMULATE is '${SIMULATE}'.`);
  if (!/^\d+$/.test(SEED)) expect.fail(`SEED is '${SEED}'.`);
  const start = Date.now();
  for (let count = 0; (isTimed ? (Date.now() - start) / 1000 : count) < Number(amount); count++) {
    const seed = Number(SEED) + count;
    const scenario = generate(seed);
    const violation = await simulate(scenario);
    if (!violation) continue;
    const [smallest, trace] = [await shrink(scenario, violation, simulate), [] as string[]];
    await simulate(smallest, trace);
    const again = `Run it again with SEED=${seed} SIMULATE=1. It shrinks to:`;
    expect.fail([`Seed ${seed}: ${violation.message}`, again, JSON.stringify(smallest), ...trace].join("\n"));
  }
}

/** Checks that a seed gives the same events each time, and that two seeds do not. */
export async function checkDeterminism<Scenario>({ generate, simulate }: Simulation<Scenario>): Promise<void> {
  const record = async (seed: number) => {
    const trace: string[] = [];
    await simulate(generate(seed), trace);
    return trace.join("\n").replaceAll(/interrupt_\w+|\d{10}-\w+/g, "an id");
  };
  for (let seed = 0; seed < 20; seed++) expect(await record(seed)).toBe(await record(seed));
  expect(await record(0)).not.toBe(await record(1));
}

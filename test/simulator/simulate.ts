import "./clock.js";
import type { Scenario } from "./scenario.js";
import { type Ending, User } from "./user.js";
import { type Violation, World } from "./world.js";

/** Runs a scenario undisturbed and then disturbed, and gives what went wrong. `trace` takes the second run's events. */
export async function simulate(scenario: Scenario, trace?: string[]): Promise<Violation | undefined> {
  const { timing, program, twoTurns, neighbour, moves } = scenario;
  const calm = new World({ timing, program, twoTurns, moves: [] }, true);
  const [expected] = await runUsers(calm, [new User(calm, "ann", [])]);
  if (calm.violation || !expected) return calm.violation;

  const world = new World(scenario, false, trace);
  const users = [new User(world, "ann", [...moves]), ...(neighbour ? [new User(world, "bob", [])] : [])];
  for (const { results, effects } of await runUsers(world, users)) {
    const skipped = expected.effects.filter((address) => !effects.includes(address));
    const added = effects.filter((address) => !expected.effects.includes(address));
    if (skipped.length > 0) world.report("effects", `${skipped} never happened`);
    if (added.length > 0) world.report("effects", `${added} happened, and does not in an undisturbed run`);
    if (results.join(" ") !== expected.results.join(" "))
      world.report("result", `the result is ${results.join(" ")}, and undisturbed ${expected.results.join(" ")}`);
  }
  return world.violation;
}

async function runUsers(world: World, users: readonly User[]): Promise<Ending[]> {
  return (await world.run(() => Promise.all(users.map((user) => user.run())))) ?? [];
}

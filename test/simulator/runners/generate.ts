import { createGenerator } from "../generate.js";
import { Random } from "../random.js";
import { LONGEST_SPAN } from "../scenario.js";
import type { Event, Scenario } from "./scenario.js";

/** The scenario of a seed. Each leaves out some features, so that the others meet more often. */
export function generate(seed: number): Scenario {
  const random = new Random(Math.imul(seed, 0x2c1b3c6d));
  const { sometimes, createProgram } = createGenerator(random, true);
  const calls = {
    start: 3,
    deliver: 5,
    answer: 3,
    endWait: sometimes(1.5),
    cancel: sometimes(2),
    fail: sometimes(1),
    poison: sometimes(0.2),
  };
  const faults = { kill: sometimes(3), freeze: sometimes(3), drain: sometimes(2), cut: sometimes(1) };
  const [longestGap, bobs] = [random.between(3, LONGEST_SPAN), sometimes(0.3)];
  const hasSchedule = random.chance(0.3);

  function createEvent(index: number): Event {
    const kind = index === 0 && random.chance(0.8) ? "start" : random.weigh({ ...calls, ...faults });
    const isFault = kind in faults;
    return {
      do: kind,
      gap: random.chance(0.7) && random.between(1, longestGap),
      nearDeadline: random.chance(kind === "start" ? 0.05 : 0.25),
      points: random.chance(isFault ? 0.8 : 0.3) && random.between(1, random.pick([4, 12])),
      nearFiring: isFault && hasSchedule ? random.chance(0.4) : undefined,
      thread: random.chance(bobs) && "bob",
      runner: random.chance(isFault ? 0.2 : 0.5) && random.pick([1, 2] as const),
      ...((isFault || (kind === "start" && random.chance(0.3))) && { span: random.pick([1, 3, 4, 5, 6, 6]) }),
      ...(isFault ? { both: random.chance(0.2) } : { twice: random.chance(0.2) }),
      ...(kind === "deliver" && { name: random.chance(0.3) && "b" }),
      ...(kind === "answer" && { direct: random.chance(0.5) }),
      ...(kind === "endWait" && { all: random.chance(0.5) }),
    };
  }

  return {
    timing: seed,
    program: createProgram(),
    events: random.list(3, 24, createEvent),
    schedule: hasSchedule && {
      rare: random.chance(0.5),
      shared: random.chance(0.3),
      span: random.chance(0.5) && random.between(1, LONGEST_SPAN),
    },
    slots: random.chance(0.2) && random.between(1, 2),
    ticks: random.chance(0.15),
    invoked: random.chance(0.2) && random.pick(["lives", "dies"] as const),
    durability: random.chance(0.2) && random.pick(["async", "exit"] as const),
    maxConcurrency: random.chance(0.15) && random.between(1, 2),
    slow: random.chance(0.7),
    lossy: random.chance(0.3),
  };
}

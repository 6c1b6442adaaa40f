import type { Setting } from "./scenario.js";
import type { Violation } from "./world.js";

/** A smaller scenario has other timing, so each gets a few tries at the order of events that the fault needs. */
const TRIES = 6;
const REQUIRED = ["timing", "program", "moves", "events", "do", "stages", "nodes"];

/** The smallest scenario that can be found which breaks the same property. */
export async function shrink<Scenario extends Setting>(
  scenario: Scenario,
  { property }: Violation,
  simulate: (scenario: Scenario) => Promise<Violation | undefined>,
): Promise<Scenario> {
  const findTiming = async (candidate: Scenario): Promise<Scenario | undefined> => {
    for (let timing = candidate.timing; timing < candidate.timing + TRIES; timing++)
      if ((await simulate({ ...candidate, timing }))?.property === property) return { ...candidate, timing };
  };
  let smallest: Scenario = JSON.parse(JSON.stringify(scenario));
  for (let hasShrunk = true; hasShrunk; ) {
    hasShrunk = false;
    for (let index = 0, all = listSmaller(smallest); index < all.length; index++) {
      const found = await findTiming(all[index]);
      if (found) [smallest, all, hasShrunk, index] = [found, listSmaller(found), true, index - 1];
    }
  }
  return smallest;
}

/** All that one change makes of some JSON: without a part, with a part's contents in its place, or a lower count. */
function listSmaller(value: any): any[] {
  if (Array.isArray(value))
    return value.flatMap((item, index) => [
      value.toSpliced(index, 1),
      ...listContents(item).map((contents) => value.toSpliced(index, 1, ...contents)),
      ...listSmaller(item).map((smaller) => value.with(index, smaller)),
    ]);
  if (typeof value !== "object") return [];
  return Object.entries(value).flatMap(([key, part]) => {
    const { [key]: _, ...rest } = value;
    const isCount = typeof part === "number" && key !== "timing" && part > 1;
    const parts = isCount ? [Math.floor(part / 2), part - 1] : listSmaller(part);
    return [...(REQUIRED.includes(key) ? [] : [rest]), ...parts.map((smaller) => ({ ...value, [key]: smaller }))];
  });
}

/** The statements within a statement, which can stand in its place. */
function listContents(item: any): unknown[][] {
  return item.do ? [...(item.body ? [item.body] : []), ...(item.branches ?? [])] : [];
}

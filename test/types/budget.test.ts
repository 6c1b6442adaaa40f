import { afterAll, expect, test } from "vitest";
import { ourProgram, SHAPES, type Shape } from "../../bench/types/programs.js";
import { Consumer } from "../support/consumer.js";

const project = new Consumer();
afterAll(() => project.remove());

async function instantiations(shape: Shape, nodes: number): Promise<number> {
  const { errors, statistic } = await project.tsc([project.write(`${shape}${nodes}.ts`, ourProgram(shape, nodes))], {
    extendedDiagnostics: true,
  });
  expect(errors).toEqual([]);
  return statistic("Instantiations");
}

test("48 nodes cost fewer instantiations than in LangGraph.js", async () => {
  expect(await instantiations("chain", 48)).toBeLessThan(33_000);
});

test.each(SHAPES)("500 nodes cost at most six times what 100 do: %s", { timeout: 180_000 }, async (shape) => {
  expect(await instantiations(shape, 500)).toBeLessThan(6 * (await instantiations(shape, 100)));
});

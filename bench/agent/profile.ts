import type { Profiler } from "node:inspector";
import { Session } from "node:inspector/promises";

const OWNERS = [
  ["AI SDK", /node_modules\/(ai|@ai-sdk)\//],
  ["stepgraph", /^(?!.*node_modules).*\/dist\//],
  ["model and tool", /\/(bench|examples)\//],
] as const;
const REST = "Node: GC, promises, streams";

/** Whose code some work spends its time in, as percentages. A sample counts for the innermost owner on its stack. */
export async function profile(work: () => Promise<unknown>): Promise<Record<string, number>> {
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
  for (const end = performance.now() + 1_500; performance.now() < end; ) await work();
  const { nodes, samples = [] } = (await session.post("Profiler.stop")).profile;
  session.disconnect();

  const byId = new Map(nodes.map((node) => [node.id, node]));
  const owners = new Map<number, string>();
  const visit = ({ id, callFrame, children = [] }: Profiler.ProfileNode, outer: string): void => {
    const owner = OWNERS.find(([, pattern]) => pattern.test(callFrame.url))?.[0] ?? outer;
    owners.set(id, owner);
    for (const child of children) visit(byId.get(child)!, owner);
  };
  visit(nodes[0]!, REST);
  const shareOf = (name: string): number =>
    (100 * samples.filter((id) => owners.get(id) === name).length) / samples.length;
  return Object.fromEntries([...OWNERS.map(([name]) => name), REST].map((name) => [name, shareOf(name)]));
}

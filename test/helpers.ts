import { GraphError, lastValue, list, MemoryCheckpointer, START, StateGraph } from "stepgraph";
import { expect } from "vitest";

export const thread = { threadId: "t" };
export const noop = () => {};
export const sleep = (ms = 0) => new Promise<void>((resolve) => setTimeout(resolve, ms));
export const saved = () => ({ checkpointer: new MemoryCheckpointer() });

/** A state that most tests can share. */
export const basic = { log: list<string>(), value: lastValue<unknown>().optional() };

/** A builder that tsc does not judge, for tests of what the run does about mistakes. */
export const loose = (state: any = basic, schemas?: any): any => StateGraph.dynamic(state, schemas);

/** A graph of one node, named "a". */
export const single = (node: any, options?: any, state?: any): any =>
  loose(state).addNode("a", node, options).addEdge(START, "a");

/** A graph whose nodes all start at once. */
export function parallel(nodes: Record<string, any>, state?: any): any {
  const builder = loose(state).addNodes(nodes);
  for (const name of Object.keys(nodes)) builder.addEdge(START, name);
  return builder;
}

/** A graph whose nodes run one after another. */
export const chain = (nodes: Record<string, any>, state?: any): any =>
  loose(state).addSequence(nodes).addEdge(START, Object.keys(nodes)[0]);

/** A node that appends its own name to the log. */
export const logs = (_: unknown, { node }: { node: string }) => ({ log: [node] });

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Asserts that something fails with this code, and gives the error. */
export async function failure(
  work: Promise<unknown> | (() => unknown),
  code: string,
  ...texts: (string | RegExp)[]
): Promise<any> {
  const error = await (async () => (typeof work === "function" ? work() : work))().then(
    () => expect.fail(`expected ${code}, and nothing was thrown`),
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(GraphError);
  expect({ code: error.code, message: error.message }).toMatchObject({ code });
  for (const text of texts) expect(error.message).toMatch(text);
  return error;
}

/** A promise that a test resolves by hand. */
export function gate() {
  let open = noop;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** Resolves when a signal aborts. */
export const aborted = (signal: AbortSignal) =>
  new Promise<void>((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve())));

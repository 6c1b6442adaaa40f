// Writes a project of ordinary service code, in which a few files hold graphs.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
const NODES = 10;

/** Each feature is a graph, its nodes and their state, on top of modules that import one another and a shared one. */
export function writeProject(folder: string, fileCount: number, graphCount: number, reach: number): void {
  const write = (path: string, text: string): void => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  };
  const compilerOptions = { strict: true, target: "es2023", module: "nodenext", skipLibCheck: true, noEmit: true };
  write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["src"] }));
  write("package.json", JSON.stringify({ type: "module" }));
  for (const part of ["dist", "package.json"])
    cpSync(join(ROOT, part), join(folder, "node_modules/stepgraph", part), { recursive: true });
  symlinkSync(join(ROOT, "node_modules/@standard-schema"), join(folder, "node_modules/@standard-schema"));

  const perFeature = fileCount / graphCount - 3;
  for (let feature = 0; feature < graphCount; feature++) {
    for (let index = 0; index < perFeature; index++)
      write(`src/f${feature}/service${index}.ts`, service(feature, index));
    write(`src/f${feature}/state.ts`, state(feature));
    write(`src/f${feature}/nodes.ts`, nodes(Math.ceil(perFeature * reach) - 1));
    write(`src/f${feature}/graph.ts`, graph());
  }
}

function nodes(lastService: number): string {
  return `import { Command, END, Send, type StateOf } from "stepgraph";
import { FIRST } from "../f0/service0.js";
import { summarize } from "./service${lastService}.js";
import type { state } from "./state.js";

type State = StateOf<typeof state>;

export async function plan(s: State) {
  const summary = await summarize([], s.topic);
  return { score: summary.total };
}
export const route = (s: State) => (s.score > 3 ? "step1" : s.score < 0 ? END : FIRST);
export const fanOut = (s: State) => s.notes.map((note) => new Send("read", { note }));
export function review(s: State): Command<"plan" | typeof END> {
  return new Command({ goto: s.score > 5 ? END : "plan", update: { score: s.score + 1 } });
}
`;
}

function state(feature: number): string {
  return `import { lastValue, list } from "stepgraph";

export const state = {
  topic: lastValue<string>(),
  score: lastValue<number>().default(0),
  notes: list<string>(),
  own${feature}: lastValue<string>().optional(),
};
`;
}

function graph(): string {
  const steps = Array.from({ length: NODES - 3 }, (_, index) => `step${index}`);
  return `import { START, StateGraph, typed } from "stepgraph";
import { fanOut, plan, review, route } from "./nodes.js";
import { state } from "./state.js";

export const graph = new StateGraph(state)
  .addNode("plan", plan)
${steps.map((name) => `  .addNode("${name}", async (s) => ({ notes: [\`${name} \${s.topic}\`] }))`).join("\n")}
  .addNode("read", ({ note }) => ({ notes: [note] }), { input: typed<{ note: string }>() })
  .addNode("review", review)
  .addEdge(START, "plan")
  .addConditionalEdges("plan", route)
${steps
  .slice(1)
  .map((name, index) => `  .addEdge("${steps[index]}", "${name}")`)
  .join("\n")}
  .addConditionalEdges("${steps.at(-1)}", fanOut)
  .addEdge("read", "review")
  .compile();
`;
}

function service(feature: number, index: number): string {
  const isFirst = feature === 0 && index === 0;
  const shared = 'export const FIRST = "step0";\nconst earlier = async (_: never[], _label: string) => ({ total: 0 });';
  const earlier = index > 0 ? `./service${index - 1}.js` : "../f0/service0.js";
  return `${isFirst ? shared : `import { summarize as earlier } from "${earlier}";`}

export interface Order {
  readonly id: string;
  readonly status: "open" | "paid" | "sent";
  readonly lines: readonly { sku: string; count: number; price: number }[];
  readonly note${index}?: string;
}

export class Ledger<T extends { id: string }> {
  private readonly items = new Map<string, T>();

  add(item: T): this {
    this.items.set(item.id, item);
    return this;
  }

  where(test: (item: T) => boolean): T[] {
    return [...this.items.values()].filter(test);
  }
}

export function totalOf(order: Order): number {
  return order.lines.reduce((sum, { count, price }) => sum + count * price, 0);
}

export async function summarize(orders: readonly Order[], label: string): Promise<{ total: number; text: string }> {
  const ledger = orders.reduce((all, order) => all.add(order), new Ledger<Order>());
  const open = ledger.where(({ status }) => status === "open").map((order) => ({ ...order, total: totalOf(order) }));
  const [before] = await Promise.all([earlier([], label), Promise.resolve(${index})]);
  const text = open.toSorted((a, b) => b.total - a.total).map(({ id, total }) => \`\${id}: \${total.toFixed(2)}\`);
  return { total: before.total + open.length, text: [label, ...text].join("\\n") };
}
`;
}

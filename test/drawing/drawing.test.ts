import { createRequire } from "node:module";
import fc from "fast-check";
import type { Browser, Page } from "playwright-core";
import { END, type GraphDescription, START } from "stepgraph";
import { toDot, toMermaid, toSvg } from "stepgraph/codegen";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { lacksBrowser, launchBrowser } from "../support/programs.js";

const KINDS = ["edge", "join", "branch", "goto", "send"] as const;
const NAMES = [
  'say "hi"',
  "it's",
  "two\nlines",
  "a --> b",
  "end",
  "<img src=x>",
  "&amp; #35;",
  "**b** `c`",
  "%% {x}|[y]",
  "a\\n",
  "$$x$$",
  "fa:fa-car",
  "1. one",
  "call_my_model-2",
  "_a_",
  "direction LR",
  "日本 💡",
];
const inner: GraphDescription = { nodes: [{ name: "in" }], edges: [{ from: START, to: "in", kind: "edge" }] };
const odd: GraphDescription = {
  nodes: [...NAMES.map((name) => ({ name })), { name: 'sub"]', subgraph: inner }],
  edges: [
    ...NAMES.map((to, index) => ({ from: NAMES[index - 1] ?? START, to, kind: KINDS[index % 5]! })),
    { from: "end", to: 'sub"]', kind: "branch" },
    { from: "end", to: "end", kind: "goto" },
    { from: 'sub"]', to: END, kind: "edge" },
    { from: "it's", to: null, kind: "branch", unknown: true },
  ],
  labels: [{ from: "end", to: 'sub"]', label: '|"yes"|' }],
};

const { graph } = fc.letrec<{ graph: GraphDescription }>((tie) => ({
  graph: fc
    .record({
      subgraphs: fc.array(fc.oneof({ maxDepth: 1 }, { arbitrary: fc.constant(undefined), weight: 9 }, tie("graph")), {
        minLength: 1,
        maxLength: 8,
      }),
      edges: fc.array(fc.tuple(fc.nat(), fc.nat(), fc.constantFrom(...KINDS)), { maxLength: 14 }),
    })
    .map(({ subgraphs, edges }) => {
      const nodes = subgraphs.map((subgraph, index) => ({ name: "n".repeat(index * 3 + 1), subgraph }));
      const pick = (index: number, other: string) => nodes[index % (nodes.length + 1)]?.name ?? other;
      const lines = edges.map(([from, to, kind]) => ({ from: pick(from, START), to: pick(to, END), kind }));
      return { nodes, edges: lines, labels: lines.slice(0, 4).map((line) => ({ ...line, label: "a label" })) };
    }),
}));

test("DOT nests subgraphs, tells the kinds of edge apart, and keeps names as text", () => {
  const dot = toDot(odd);
  expect(dot).toContain(String.raw`n0 [label="say \"hi\""];`);
  expect(dot).toContain(String.raw`n9 [label="a\\n"];`);
  expect(dot).toContain(`n6 [label="&amp;amp; #35;"];`);
  expect(dot).toMatch(/subgraph cluster_n17 \{[\s\S]*n4 -> n17_start .*lhead=cluster_n17/);
  expect(new Set(dot.match(/style=\w+, color="#\w+"(?=[,\]].*;$)/gm)).size).toBeGreaterThanOrEqual(KINDS.length);
});

test("an SVG grows in step with its graph, up to a stated size", () => {
  const ladder = (length: number): GraphDescription => {
    const nodes = Array.from({ length }, (_, index) => ({ name: `n${index}` }));
    const edges = nodes.flatMap(({ name }, index) => [
      { from: nodes[index - 1]?.name ?? START, to: name, kind: "edge" as const },
      { from: name, to: index % 2 ? END : "n0", kind: "branch" as const },
    ]);
    return { nodes, edges };
  };
  const [small, large] = [toSvg(ladder(30)), toSvg(ladder(120))];
  expect(large.length).toBeLessThan(small.length * 4);
  expect(large).toContain(">to n0<");
  expect(large.match(/data-to="n0"/g)).toHaveLength(61);
  expect(() => toSvg(ladder(1001))).toThrow(/at most 1000 nodes/);
});

describe.skipIf(lacksBrowser())("in a browser", () => {
  let browser: Browser;
  let page: Page;
  beforeAll(async () => {
    browser = await launchBrowser();
    page = await browser.newPage();
  });
  afterAll(() => browser.close());

  /** Parses as XML, as a file is parsed. */
  const show = (svg: string) =>
    page.evaluate((text) => {
      const parsed = new DOMParser().parseFromString(text, "image/svg+xml");
      if (parsed.querySelector("parsererror")) throw new Error(parsed.documentElement.textContent!);
      document.body.replaceChildren(parsed.documentElement);
    }, svg);

  test("Mermaid parses the drawing, and shows each name as it is", async () => {
    await page.addScriptTag({ path: createRequire(import.meta.url).resolve("mermaid/dist/mermaid.min.js") });
    const shown = await page.evaluate(async (text) => {
      document.body.innerHTML = (await (globalThis as any).mermaid.render("drawing", text)).svg;
      const texts = (selector: string) => Array.from(document.querySelectorAll(selector), (one) => one.textContent);
      return {
        nodes: texts(".node"),
        clusters: texts(".cluster-label"),
        labels: texts(".edgeLabel"),
        edges: texts(".flowchart-link").length,
      };
    }, toMermaid(odd));
    expect(toMermaid(odd)).toContain("call_my_model-2");
    expect(shown.nodes.sort()).toEqual([...NAMES, "START", "START", "END", "in", "?"].sort());
    expect(shown).toMatchObject({
      clusters: ['sub"]'],
      labels: expect.arrayContaining(['|"yes"|']),
      edges: odd.edges.length + 1,
    });
  });

  test("the SVG keeps names as text, and says where each node is", async () => {
    await show(toSvg({ ...odd, nodes: [...odd.nodes, { name: "\0\ud800\uffff" }] }));
    const nodes = await page.$$eval(".sg-node", (all) =>
      all.map(({ dataset }) => [dataset.name, JSON.parse(dataset.path!)]),
    );
    expect(nodes.slice(0, -1)).toEqual([...NAMES.map((name) => [name, []]), ['sub"]', []], ["in", ['sub"]']]]);
    expect(await page.locator(".sg-name").allTextContents()).toEqual(
      expect.arrayContaining(["<img src=x>", "two␊lines"]),
    );
  });

  test("each kind of edge has its own line, and the colours follow the scheme", async () => {
    await show(toSvg(odd));
    const lines = await page.$$eval(".sg-arrow path", (all) =>
      all.map((path) => getComputedStyle(path)).map((style) => `${style.strokeDasharray} ${style.strokeWidth}`),
    );
    expect(new Set(lines).size).toBe(KINDS.length);
    const background = () => page.$eval(".sg-page", (rect) => getComputedStyle(rect).fill);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await background()).not.toBe(light);
  });

  test("nothing is cut off, and no edge runs through a node", async () => {
    await fc.assert(
      fc.asyncProperty(graph, async (description) => {
        await show(toSvg(description));
        expect(await page.evaluate(faults)).toEqual([]);
      }),
      { seed: 4, numRuns: 40 },
    );
  });
});

function faults(): string[] {
  const found: string[] = [];
  const frame = document.querySelector("svg")!.getBoundingClientRect();
  for (const part of document.querySelectorAll(".sg-line, text, g > rect")) {
    const { left, right, top, bottom } = part.getBoundingClientRect();
    if (left < frame.left || right > frame.right || top < frame.top || bottom > frame.bottom)
      found.push(part.outerHTML);
  }
  for (const line of document.querySelectorAll<SVGPathElement>(".sg-arrow path")) {
    const boxes = Array.from(
      line.parentElement!.parentElement!.querySelectorAll<SVGRectElement>(":scope > .sg-node > rect"),
      (box) => box.getBBox(),
    );
    for (let at = 0; at < line.getTotalLength(); at += 8) {
      const { x, y } = line.getPointAtLength(at);
      if (
        boxes.some((box) => x > box.x + 1 && x < box.x + box.width - 1 && y > box.y + 1 && y < box.y + box.height - 1)
      )
        found.push(line.outerHTML);
    }
  }
  return found;
}

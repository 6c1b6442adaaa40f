import { FONT } from "./layout.js";

/** The colours of the pictures, on a light page. */
export const LIGHT = {
  page: "#ffffff",
  text: "#1c2430",
  node: "#f3f6fb",
  border: "#8d9bb0",
  frame: "#c5cedb",
  edge: "#5b6778",
  join: "#5b6778",
  branch: "#2563c9",
  goto: "#b4530a",
  send: "#0b7f62",
};

const DARK: typeof LIGHT = {
  page: "#0d1117",
  text: "#e4e9f0",
  node: "#1a2230",
  border: "#5d6c83",
  frame: "#394456",
  edge: "#98a4b6",
  join: "#98a4b6",
  branch: "#6ea8ff",
  goto: "#f0a35c",
  send: "#4ccfa6",
};

/** The kinds of arrow. */
export const KINDS = ["edge", "join", "branch", "goto", "send"] as const;

/** No rule has more than one class, so any rule of a page that has two wins. */
export const STYLE = [
  `.sg-name,.sg-word,.sg-label{font:${FONT.name}px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace;text-anchor:middle;white-space:pre}`,
  `.sg-word,.sg-label{font-size:${FONT.label}px}`,
  ".sg-box,.sg-frame{stroke-width:1.25}",
  ".sg-line{fill:none;stroke:currentColor;stroke-width:1.4}",
  ".sg-label{fill:currentColor}",
  ".sg-join>path{stroke-width:2.8}",
  ".sg-branch>path{stroke-dasharray:6 4}",
  ".sg-goto>path{stroke-dasharray:9 3 2 3}",
  ".sg-send>path{stroke-dasharray:.1 4.5;stroke-width:2.2;stroke-linecap:round}",
  printColours(LIGHT),
  `@media (prefers-color-scheme:dark){${printColours(DARK)}}`,
].join("\n");

function printColours(palette: typeof LIGHT): string {
  return [
    `.sg-page,.sg-plate,.sg-word{fill:${palette.page}}`,
    `.sg-name{fill:${palette.text}}`,
    `.sg-box{fill:${palette.node};stroke:${palette.border}}`,
    `.sg-frame{fill:${palette.node};fill-opacity:.45;stroke:${palette.frame}}`,
    `.sg-pill{fill:${palette.edge}}`,
    ...KINDS.map((kind) => `.sg-${kind}{color:${palette[kind]}}`),
  ].join("");
}

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { GraphView } from "../protocol.js";
import { HIGHLIGHTS, type Highlights } from "./highlights.js";
import { Notice } from "./parts.js";

const MARGIN = 48;
/** A drawing starts no smaller than its names can be read at, and is never blown up much. */
const [READABLE, LARGEST_FIT] = [0.7, 1.3];
const ZOOM_STEP = 1.25;

/** The graph's drawing, or why there is none. */
export function Canvas({ graph: { drawing, isPartial }, highlights }: { graph: GraphView; highlights: Highlights }) {
  if ("problem" in drawing)
    return (
      <section aria-label="Graph">
        <Notice text={`The graph cannot be drawn, but it can be run. ${drawing.problem}`} />
      </section>
    );
  return (
    <section
      class={`canvas ${isPartial && drawing.hasGaps ? "unrouted" : ""}`}
      aria-label="Graph"
      aria-busy={isPartial}
    >
      <Drawing svg={drawing.svg} highlights={highlights} />
      <output class="note routes">
        {isPartial
          ? "Reading routes from the source…"
          : drawing.hasGaps && "Some routes are known only when it runs, and are not drawn."}
      </output>
    </section>
  );
}

/** A drawing that can be moved and zoomed, with its nodes highlighted. */
function Drawing({ svg, highlights }: { svg: string; highlights: Highlights }) {
  const box = useRef<HTMLDivElement>(null);
  const { image, width, height, nodes } = useMemo(() => parseDrawing(svg), [svg]);
  const [scale, setScale] = useState(1);

  const getFitScale = (): number => {
    const { clientWidth, clientHeight } = box.current ?? document.body;
    return Math.min(LARGEST_FIT, (clientWidth - MARGIN) / width, (clientHeight - MARGIN) / height);
  };
  /** Keeps the middle of the view where it is. */
  const zoom = (wanted: number): void => {
    const view = box.current;
    if (!view) return;
    const next = Math.max(Math.min(getFitScale(), READABLE), Math.min(wanted, 4));
    const x = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    const y = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
    Object.assign(image.style, { width: `${width * next}px`, height: `${height * next}px` });
    view.scrollTo(x * view.scrollWidth - view.clientWidth / 2, y * view.scrollHeight - view.clientHeight / 2);
    setScale(next);
  };

  useLayoutEffect(() => {
    box.current?.replaceChildren(image);
    zoom(Math.max(getFitScale(), READABLE));
    image.querySelector(".sg-start")?.scrollIntoView({ block: "center", inline: "center" });
  }, [image]);

  useLayoutEffect(() => {
    for (const [key, node] of nodes) {
      const highlight = highlights.get(key) ?? "";
      if (node.dataset.highlight !== highlight) node.dataset.highlight = highlight;
    }
  }, [nodes, highlights]);

  const focus = useMemo(() => findFocus(highlights, nodes), [highlights, nodes]);
  useLayoutEffect(() => {
    if (focus && box.current) reveal(focus, box.current);
  }, [focus]);

  const onKeyDown = ({ key, ctrlKey, metaKey }: KeyboardEvent): void => {
    const wanted = { "+": scale * ZOOM_STEP, "=": scale * ZOOM_STEP, "-": scale / ZOOM_STEP, 0: getFitScale() }[key];
    if (wanted && !ctrlKey && !metaKey) zoom(wanted);
  };
  return (
    <>
      <div
        ref={box}
        class="drawing"
        role="img"
        aria-label="The graph. Arrow keys move it; plus, minus and zero zoom."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls and zooms by keyboard
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerMove={({ buttons, pointerType, movementX, movementY }) => {
          if (buttons === 1 && pointerType === "mouse") box.current?.scrollBy(-movementX, -movementY);
        }}
        onWheel={(event) => {
          if (!event.ctrlKey) return;
          event.preventDefault();
          zoom(scale * ZOOM_STEP ** -Math.max(-1, Math.min(1, event.deltaY / 25)));
        }}
      />
      <footer>
        <ul class="legend" aria-label="Legend">
          {HIGHLIGHTS.slice(1).map((highlight) => (
            <li key={highlight} data-highlight={highlight}>
              {highlight}
            </li>
          ))}
        </ul>
        <button type="button" class="quiet" aria-label="Zoom out" onClick={() => zoom(scale / ZOOM_STEP)}>
          −
        </button>
        <button type="button" class="quiet" aria-label="Zoom in" onClick={() => zoom(scale * ZOOM_STEP)}>
          +
        </button>
        <button type="button" class="quiet" onClick={() => zoom(getFitScale())}>
          Fit
        </button>
      </footer>
    </>
  );
}

function parseDrawing(svg: string) {
  const image = new DOMParser().parseFromString(svg, "image/svg+xml").querySelector("svg");
  if (!image) throw new Error("The graph's drawing is not SVG.");
  const getKey = ({ dataset }: SVGElement): string =>
    JSON.stringify([...JSON.parse(dataset.path ?? "[]"), dataset.name]);
  const nodes = new Map(Array.from(image.querySelectorAll<SVGElement>(".sg-node"), (node) => [getKey(node), node]));
  return { image, nodes, width: image.viewBox.baseVal.width, height: image.viewBox.baseVal.height };
}

/** The node to keep in view: the innermost of those that matter most. */
function findFocus(highlights: Highlights, nodes: ReadonlyMap<string, SVGElement>): SVGElement | undefined {
  const drawn = [...highlights].filter(([key]) => nodes.has(key));
  const found = ["running", "failed", "paused", "ran", "next"].map((wanted) =>
    drawn.findLast(([, highlight]) => highlight === wanted),
  );
  const [key = ""] = found.find(Boolean) ?? [];
  return nodes.get(key);
}

function reveal(node: Element, view: Element): void {
  const [inner, outer] = [node.getBoundingClientRect(), view.getBoundingClientRect()];
  if (inner.top >= outer.top && inner.bottom <= outer.bottom && inner.left >= outer.left && inner.right <= outer.right)
    return;
  view.scrollBy(
    (inner.left + inner.right - outer.left - outer.right) / 2,
    (inner.top + inner.bottom - outer.top - outer.bottom) / 2,
  );
}

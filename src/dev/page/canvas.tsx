import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { LIGHTS, type Lights } from "./lights.js";

const MARGIN = 48;
/** A drawing starts no smaller than its names can be read at, and is never blown up much. */
const [READABLE, LARGEST_FIT] = [0.7, 1.3];
const ZOOM_STEP = 1.25;

/** The graph's drawing, which can be moved and zoomed, with its nodes lit. */
export function Canvas({ svg, lights }: { svg: string; lights: Lights }) {
  const box = useRef<HTMLDivElement>(null);
  const { image, width, height, nodes } = useMemo(() => drawingOf(svg), [svg]);
  const [scale, setScale] = useState(1);

  const fitting = (): number => {
    const { clientWidth, clientHeight } = box.current!;
    return Math.min(LARGEST_FIT, (clientWidth - MARGIN) / width, (clientHeight - MARGIN) / height);
  };
  /** Keeps the middle of the view where it is. */
  const zoom = (wanted: number): void => {
    const [view, next] = [box.current!, Math.max(Math.min(fitting(), READABLE), Math.min(wanted, 4))];
    const x = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    const y = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
    Object.assign(image.style, { width: `${width * next}px`, height: `${height * next}px` });
    view.scrollTo(x * view.scrollWidth - view.clientWidth / 2, y * view.scrollHeight - view.clientHeight / 2);
    setScale(next);
  };

  useLayoutEffect(() => {
    box.current!.replaceChildren(image);
    zoom(Math.max(fitting(), READABLE));
    image.querySelector(".sg-start")?.scrollIntoView({ block: "center", inline: "center" });
  }, [image]);

  useLayoutEffect(() => {
    for (const [key, node] of nodes) {
      const light = lights.get(key) ?? "";
      if (node.dataset.light !== light) node.dataset.light = light;
    }
  }, [nodes, lights]);

  const focus = useMemo(() => focusOf(lights, nodes), [lights, nodes]);
  useLayoutEffect(() => focus && reveal(focus, box.current!), [focus]);

  const onKeyDown = ({ key, ctrlKey, metaKey }: KeyboardEvent): void => {
    const wanted = { "+": scale * ZOOM_STEP, "=": scale * ZOOM_STEP, "-": scale / ZOOM_STEP, 0: fitting() }[key];
    if (wanted && !ctrlKey && !metaKey) zoom(wanted);
  };
  return (
    <section class="canvas" aria-label="Graph">
      <div
        ref={box}
        class="drawing"
        role="img"
        aria-label="The graph. Arrow keys move it; plus, minus and zero zoom."
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls and zooms by keyboard
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerMove={({ buttons, pointerType, movementX, movementY }) => {
          if (buttons === 1 && pointerType === "mouse") box.current!.scrollBy(-movementX, -movementY);
        }}
        onWheel={(event) => {
          if (!event.ctrlKey) return;
          event.preventDefault();
          zoom(scale * ZOOM_STEP ** -Math.max(-1, Math.min(1, event.deltaY / 25)));
        }}
      />
      <footer>
        <ul class="legend" aria-label="Legend">
          {LIGHTS.slice(1).map((light) => (
            <li key={light} data-light={light}>
              {light}
            </li>
          ))}
        </ul>
        <button type="button" class="quiet" aria-label="Zoom out" onClick={() => zoom(scale / ZOOM_STEP)}>
          −
        </button>
        <button type="button" class="quiet" aria-label="Zoom in" onClick={() => zoom(scale * ZOOM_STEP)}>
          +
        </button>
        <button type="button" class="quiet" onClick={() => zoom(fitting())}>
          Fit
        </button>
      </footer>
    </section>
  );
}

function drawingOf(svg: string) {
  const image = new DOMParser().parseFromString(svg, "image/svg+xml").querySelector("svg")!;
  const keyOf = ({ dataset }: SVGElement): string => JSON.stringify([...JSON.parse(dataset.path!), dataset.name]);
  const nodes = new Map(Array.from(image.querySelectorAll<SVGElement>(".sg-node"), (node) => [keyOf(node), node]));
  return { image, nodes, width: image.viewBox.baseVal.width, height: image.viewBox.baseVal.height };
}

/** The node to keep in view: the innermost of those that matter most. */
function focusOf(lights: Lights, nodes: ReadonlyMap<string, SVGElement>): SVGElement | undefined {
  const drawn = [...lights].filter(([key]) => nodes.has(key));
  const found = ["running", "failed", "paused", "ran", "next"].map((wanted) =>
    drawn.findLast(([, light]) => light === wanted),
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

import { useRef } from "preact/hooks";
import { getSaved, type Store, useStore } from "./store.js";

const KEY_STEP = 24;
/** Neither side becomes smaller than this, in pixels. */
const MIN_SIZE = 120;

/** Each is the CSS variable that holds the size of the pane beside a splitter. */
const PANES = ["nav", "threads", "detail", "drawing"] as const;
type Pane = (typeof PANES)[number];

const getSize = (pane: Pane): Store<number | undefined> => getSaved(["size", pane], localStorage);

/** The sizes that the user has given the panes, as a style. */
export function usePaneSizes(): Record<string, string> {
  const sizes = PANES.map((pane) => [pane, useStore(getSize(pane))] as const);
  return Object.fromEntries(sizes.flatMap(([pane, size]) => (size === undefined ? [] : [[`--${pane}`, `${size}px`]])));
}

/** The line between two panes, which the pointer and the arrow keys move. A double click, or Enter, puts it back. */
export function Splitter({ pane, label }: { pane: Pane; label: string }) {
  const [line, size] = [useRef<HTMLHRElement>(null), getSize(pane)];
  const [isVertical, isAfter] = [pane === "nav" || pane === "detail", pane === "detail"];
  /** Moves the line by so many pixels, to the right or down. */
  const move = (by: number): void => {
    const [before = 0, after = 0] = [line.current?.previousElementSibling, line.current?.nextElementSibling].map(
      (side) => side?.getBoundingClientRect()[isVertical ? "width" : "height"],
    );
    const allowed = Math.max(Math.min(0, MIN_SIZE - before), Math.min(by, Math.max(0, after - MIN_SIZE)));
    size.set(Math.round(isAfter ? after - allowed : before + allowed));
  };
  return (
    <hr
      ref={line}
      class="splitter"
      tabIndex={0}
      aria-label={label}
      aria-orientation={isVertical ? "vertical" : "horizontal"}
      aria-valuenow={useStore(size)}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX, clientY }) => {
        const { x, y } = currentTarget.getBoundingClientRect();
        if (currentTarget.hasPointerCapture(pointerId)) move(isVertical ? clientX - x : clientY - y);
      }}
      onDblClick={() => size.set(undefined)}
      onKeyDown={(event) => {
        const direction = (isVertical ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
        if (event.key === "Enter") size.set(undefined);
        if (direction < 0) return;
        event.preventDefault();
        move(direction === 0 ? -KEY_STEP : KEY_STEP);
      }}
    />
  );
}

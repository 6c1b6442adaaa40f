import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

/** In pixels. The style sheet gives a row the same. */
const ROW = 44;
const SPARE_ROWS = 8;

interface VirtualListProps<T> {
  readonly label: string;
  readonly items: readonly T[];
  /** The chosen item's index, or -1. */
  readonly chosen: number;
  /** The chosen item is scrolled into view when this changes, and not whenever it moves. */
  readonly choice: string | undefined;
  choose(item: T): void;
  onNearEnd?(): void;
  /** Takes the End key, if the last item has yet to be loaded. */
  readonly onEnd?: (() => void) | undefined;
  children(item: T): ComponentChildren;
}

/** A list box for mouse and keyboard. Only the rows in view exist, so its length does not matter. */
export function VirtualList<T extends { readonly id: string }>({
  label,
  items,
  chosen,
  choice,
  choose,
  onNearEnd,
  onEnd,
  children,
}: VirtualListProps<T>) {
  const [box, id] = [useRef<HTMLDivElement>(null), useId()];
  const [top, setTop] = useState(0);
  const first = Math.max(0, Math.floor(top / ROW) - SPARE_ROWS);
  const rows = items.slice(first, first + Math.ceil(screen.height / ROW) + 2 * SPARE_ROWS);

  // New items must not push away those that the user has scrolled to.
  const before = useRef(items);
  useLayoutEffect(() => {
    const list = box.current;
    if (list && list.scrollTop > 0) {
      list.scrollTop += ROW * findShift(before.current, items, Math.floor(list.scrollTop / ROW));
      setTop(list.scrollTop);
    }
    before.current = items;
  }, [items]);

  useLayoutEffect(() => {
    if (first + rows.length >= items.length) onNearEnd?.();
  });

  useLayoutEffect(() => {
    const list = box.current;
    if (!list) return;
    const { scrollTop, clientHeight } = list;
    if (chosen >= 0) list.scrollTop = Math.min(chosen * ROW, Math.max(scrollTop, (chosen + 1) * ROW - clientHeight));
    setTop(list.scrollTop);
  }, [choice, chosen >= 0]);

  const move = (event: KeyboardEvent): void => {
    const page = Math.floor((box.current?.clientHeight ?? 0) / ROW);
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
    if (by === undefined || items.length === 0) return;
    event.preventDefault();
    if (event.key === "End" && onEnd) return onEnd();
    const index = Math.max(0, Math.min(items.length - 1, chosen + by));
    const item = items[index];
    if (item) choose(item);
  };
  return (
    <div
      ref={box}
      class="list"
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={chosen >= 0 ? `${id}-${chosen}` : undefined}
      onKeyDown={move}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
    >
      <div style={{ height: `${items.length * ROW}px`, paddingTop: `${first * ROW}px` }}>
        {rows.map((item, offset) => (
          // biome-ignore lint/a11y: the list box has the focus and takes the keys
          <div
            key={item.id}
            id={`${id}-${first + offset}`}
            class="row"
            role="option"
            aria-selected={first + offset === chosen}
            aria-posinset={first + offset + 1}
            aria-setsize={items.length}
            onClick={() => choose(item)}
          >
            {children(item)}
          </div>
        ))}
      </div>
    </div>
  );
}

/** By how many places the items from `first` on have moved. One of them may have gone to the top, so the median counts. */
function findShift(before: readonly { id: string }[], after: readonly { id: string }[], first: number): number {
  const shifts = before
    .slice(first, first + 5)
    .map(({ id }, offset) => [after.findIndex((item) => item.id === id), first + offset] as const)
    .flatMap(([now, then]) => (now < 0 ? [] : [now - then]))
    .sort((a, b) => a - b);
  return shifts[Math.floor(shifts.length / 2)] ?? 0;
}

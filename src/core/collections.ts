/** Adds an item to the list under a key. */
function pushTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Groups items by a key, in order. */
export function groupBy<Key, Item>(items: Iterable<Item>, getKey: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) pushTo(groups, getKey(item), item);
  return groups;
}

/** The list, or `undefined` if it is empty. */
export function omitEmpty<Item>(items: readonly Item[]): readonly Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

/** A first-in, first-out queue. An array's `shift` takes time in proportion to its length. */
export class Queue<Item> {
  private items: Item[] = [];
  private taken = 0;

  get size(): number {
    return this.items.length - this.taken;
  }

  push(item: Item): void {
    this.items.push(item);
  }

  peek(): Item | undefined {
    return this.items[this.taken];
  }

  shift(): Item | undefined {
    if (this.size === 0) return undefined;
    const item = this.items[this.taken++];
    if (this.taken > 1024 && this.taken * 2 > this.items.length)
      [this.items, this.taken] = [this.items.slice(this.taken), 0];
    return item;
  }
}

/** Adds an item, and gives the list to go on with. A first `push` would reserve room for 17, and most lists hold one. */
export function append<T>(list: T[], item: T): T[] {
  if (list.length === 0) return [item];
  list.push(item);
  return list;
}

/** A set that never changes. `with` costs no copy, since a longer set shares its table with the one that it came from. */
export class GrowingSet<T> {
  private constructor(
    private readonly places: Map<T, number>,
    readonly size: number,
  ) {}

  static from<T>(items: Iterable<T>): GrowingSet<T> {
    const places = new Map(Array.from(new Set(items), (item, index) => [item, index]));
    return new GrowingSet(places, places.size);
  }

  has(item: T): boolean {
    return (this.places.get(item) ?? Infinity) < this.size;
  }

  /** A set with this item too. */
  with(item: T): GrowingSet<T> {
    if (this.has(item)) return this;
    const { places } = this.places.size === this.size ? this : GrowingSet.from(this);
    return new GrowingSet(places.set(item, this.size), this.size + 1);
  }

  [Symbol.iterator](): Iterator<T> {
    return [...this.places.keys()].slice(0, this.size).values();
  }
}

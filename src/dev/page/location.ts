import { useEffect, useState } from "preact/hooks";

/** What the page shows. It lives in the address, so that reloads, links and the back button keep it. */
export interface Place {
  readonly graph?: string | undefined;
  readonly thread?: string | undefined;
}

const current = (): Place => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function usePlace(): Place {
  const [place, setPlace] = useState(current);
  useEffect(() => addEventListener("hashchange", () => setPlace(current())), []);
  return place;
}

export function goTo(place: Place): void {
  location.hash = String(new URLSearchParams(Object.entries(place).filter(([, value]) => value !== undefined)));
}

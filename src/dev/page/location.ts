import { useEffect, useState } from "preact/hooks";

/** What the page shows. It lives in the address, so that reloads, links and the back button keep it. */
export interface PageLocation {
  readonly graph?: string | undefined;
  readonly thread?: string | undefined;
}

const readLocation = (): PageLocation => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function useLocation(): PageLocation {
  const [place, setPlace] = useState(readLocation);
  useEffect(() => addEventListener("hashchange", () => setPlace(readLocation())), []);
  return place;
}

export function navigate(place: PageLocation): void {
  location.hash = String(new URLSearchParams(Object.entries(place).filter(([, value]) => value !== undefined)));
}

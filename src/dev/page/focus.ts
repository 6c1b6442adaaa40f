/** When the focused element leaves the page, this moves the focus to the nearest focusable one that held it. */
export function keepFocus(): void {
  let trail: EventTarget[] = [];
  document.addEventListener("focusin", (event) => {
    trail = event.composedPath();
  });
  new MutationObserver(() => {
    const [last] = trail;
    if (document.activeElement !== document.body || !(last instanceof Element) || last.isConnected) return;
    const holders = trail.filter((one) => one instanceof HTMLElement);
    holders.find((one) => one.isConnected && one.hasAttribute("tabindex"))?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

// Follows the server's events, and keeps what they tell in stores.
import type { ChatMessage } from "../chat.js";
import type { NodePath, PageEvents, ProjectView } from "../protocol.js";
import { Store } from "./store.js";

const RECONNECT_TIMEOUT_MS = 3_000;
/** Other processes write to a real database, and tell nobody. */
const POLL_MS = 2_000;

export interface ServerConnection {
  readonly state: "loading" | "ready" | "lost";
  /** Stays while the file reloads. */
  readonly project?: ProjectView;
  /** The last one that had graphs, so that a broken save does not cost the page its forms. */
  readonly working?: ProjectView;
}

export const connection = new Store<ServerConnection>({ state: "loading" });
/** By thread that has a run, the nodes that are at work. */
export const activity = new Store<ReadonlyMap<string, readonly NodePath[]>>(new Map());
/** By thread that has a run, the messages that it has streamed. */
export const liveMessages = new Store<ReadonlyMap<string, readonly ChatMessage[]>>(new Map());
/** Fires when a thread may have changed, and whenever the page may have missed that. */
export const threadChanges = new Store(null);
/** Fires when the graphs may have. */
export const graphChanges = new Store(null);

let source: EventSource | undefined;
let lostTimer: number | undefined;

/** Stays connected while the page is visible. Hidden pages would use up the browser's few connections. */
export function connect(): void {
  document.addEventListener("visibilitychange", reconnect);
  reconnect();
  setInterval(() => {
    const { state, project } = connection.value;
    if (state === "ready" && project?.readOnly && !document.hidden) threadChanges.set(null);
  }, POLL_MS);
}

function reconnect(): void {
  source?.close();
  if (document.hidden) return;
  source = new EventSource("/inspector/events");
  listen("project", setProject);
  listen("changed", () => threadChanges.set(null));
  listen("source", () => graphChanges.set(null));
  listen("activity", (threads) => {
    activity.set(new Map(threads));
    liveMessages.set(new Map([...liveMessages.value].filter(([thread]) => activity.value.has(thread))));
  });
  listen("tokens", ({ thread, message }) => {
    const messages = liveMessages.value.get(thread) ?? [];
    const index = messages.findIndex(({ id }) => id === message.id);
    const next = index < 0 ? [...messages, message] : messages.with(index, message);
    liveMessages.set(new Map(liveMessages.value).set(thread, next));
  });
  source.addEventListener("error", () => {
    if (lostTimer !== undefined) return;
    activity.set(new Map());
    update({ state: "loading" });
    lostTimer = window.setTimeout(() => update({ state: "lost" }), RECONNECT_TIMEOUT_MS);
  });
}

function listen<Name extends keyof PageEvents>(name: Name, listener: (data: PageEvents[Name]) => void): void {
  source?.addEventListener(name, ({ data }) => listener(JSON.parse(data)));
}

function setProject(project: ProjectView | null): void {
  clearTimeout(lostTimer);
  lostTimer = undefined;
  update(project ? { state: "ready", project, ...(!project.problem && { working: project }) } : { state: "loading" });
  if (project && !project.problem) for (const changes of [graphChanges, threadChanges]) changes.set(null);
}

function update(change: Partial<ServerConnection>): void {
  connection.set({ ...connection.value, ...change });
}

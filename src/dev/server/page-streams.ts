import type { Context } from "hono";
import { type SSEStreamingApi, streamSSE } from "hono/streaming";
import type { ChatMessage } from "../chat.js";
import type { NodePath, PageEvents, ProjectView } from "../protocol.js";

/** The shortest time between two "activity" events. */
const INTERVAL_MS = 40;
const RECONNECT_MS = 500;

/** Sends server-sent events to the open pages, and keeps what a page that opens later has to know. */
export class PageStreams {
  private readonly pages = new Set<SSEStreamingApi>();
  private readonly activity = new Map<string, readonly NodePath[]>();
  /** The messages that each running thread has streamed, by id. */
  private readonly tokens = new Map<string, Map<string | undefined, ChatMessage>>();
  private project: ProjectView | null = null;
  private timer: NodeJS.Timeout | undefined;

  /** Responds with a stream of events, which lasts until the page disconnects. */
  subscribe(c: Context): Response {
    return streamSSE(c, async (page) => {
      const left = new Promise<void>((resolve) => page.onAbort(resolve));
      this.pages.add(page);
      this.send("project", this.project, [page]);
      this.send("activity", [...this.activity], [page]);
      for (const [thread, messages] of this.tokens)
        for (const message of messages.values()) this.send("tokens", { thread, message }, [page]);
      await left;
      this.pages.delete(page);
    });
  }

  /** With `null`, a new worker is about to load the file, and the old one's runs are over. */
  setProject(project: ProjectView | null): void {
    this.project = project;
    this.send("project", project);
    if (!project) for (const thread of this.activity.keys()) this.setActivity(thread, undefined);
  }

  setActivity(thread: string, nodes: readonly NodePath[] | undefined): void {
    if (nodes) this.activity.set(thread, nodes);
    else for (const known of [this.activity, this.tokens]) known.delete(thread);
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.send("activity", [...this.activity]);
    }, INTERVAL_MS);
  }

  addTokens({ thread, message }: PageEvents["tokens"]): void {
    if (!this.activity.has(thread)) return;
    this.tokens.set(thread, (this.tokens.get(thread) ?? new Map()).set(message.id, message));
    this.send("tokens", { thread, message });
  }

  send<Name extends keyof PageEvents>(
    event: Name,
    data: PageEvents[Name],
    pages: Iterable<SSEStreamingApi> = this.pages,
  ): void {
    for (const page of pages) page.writeSSE({ event, data: JSON.stringify(data), retry: RECONNECT_MS });
  }
}

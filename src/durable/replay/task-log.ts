import type { Interrupt } from "../../../types/api/results.js";
import { brand } from "../../core/brand.js";
import { AbortError } from "../../core/errors.js";
import type { MaybePromise } from "../../core/promise.js";
import type { Scope, TaskOutcome } from "../../engine/frame.js";
import type { CallingAttempt, Persistence, Replay, TaskLog } from "../../engine/ports.js";
import { summarizeError } from "../codec/errors.js";
import { OWN_GRAPH, type UnusedAnswerRecord, type WorkRecord } from "../format/records.js";
import { locateCall, type WorkSite } from "../format/visit.js";
import type { DocumentCursor } from "../log/cursor.js";
import type { OpenThread } from "../thread/open-thread.js";
import { findQuestions, isOpenInterrupt, isUntaken, markStale, takeUnusedAnswers, toInterrupt } from "./questions.js";
import { StoredReplay } from "./replay.js";
import { Timeline } from "./timeline.js";

/** Opens the storage of a graph that lies in a call's record. */
export type OpenSubgraph = (
  thread: OpenThread,
  call: DocumentCursor<WorkRecord>,
  site: WorkSite,
  scope: Scope,
  caller: CallingAttempt,
) => MaybePromise<Persistence>;

/** The record of one task of a step, or of one call within it. */
export class StoredTaskLog implements TaskLog {
  private last: { readonly place: DocumentCursor<WorkRecord>; readonly replay: StoredReplay } | undefined;
  /** A replay can write until another takes over, so a call that ends after its attempt has timed out still counts. */
  private span = { ended: false };

  constructor(
    readonly thread: OpenThread,
    readonly cursor: DocumentCursor<WorkRecord>,
    private readonly site: WorkSite,
    private readonly kind: "task" | "call",
    private readonly openGraph: OpenSubgraph,
  ) {}

  startReplay(caller: CallingAttempt, router: number | undefined): Replay {
    if (router === undefined) return this.createReplay(this.cursor, caller, "");
    const routing = this.cursor.open<NonNullable<WorkRecord["routing"]>>("routing");
    const isFormat1 = this.cursor.has("format1");
    if (isFormat1 && !routing.has(String(router))) routing.set(String(router), this.takeUnclaimed());
    return this.createReplay(routing.open<WorkRecord>(String(router)), caller, isFormat1 ? "" : `router ${router} `);
  }

  openSubgraph(scope: Scope, caller: CallingAttempt): MaybePromise<Persistence> {
    const cursor = this.cursor.bindTo(caller);
    if (this.kind === "call") return this.openGraph(this.thread, cursor, this.site, scope, caller);
    return this.openGraph(
      this.thread,
      cursor.open("calls").open<WorkRecord>(OWN_GRAPH),
      locateCall(this.site, OWN_GRAPH),
      scope,
      caller,
    );
  }

  loadRescue(): { readonly error: unknown } | undefined {
    const rescue = this.cursor.get("rescue");
    return rescue === undefined ? undefined : { error: this.thread.codec.decodeThrown(rescue, this.site.node) };
  }

  saveRescue(error: unknown): void {
    this.closeReplay();
    this.cursor.write({
      ...markStale(this.cursor.read(), this.site),
      rescue: this.thread.codec.encodeThrown(error, this.site.node),
    });
  }

  end(outcome: TaskOutcome<unknown>): void {
    const { cursor, thread, site } = this;
    this.closeReplay();
    if (outcome.status === "failed") {
      const isStopped = outcome.error instanceof AbortError;
      if (this.kind === "task" && !isStopped)
        cursor.assign({ error: summarizeError(outcome.error), rescue: undefined });
    } else if (outcome.status === "paused") cursor.assign({ state: "paused", error: undefined });
    else if (cursor.has("calls") || cursor.has("routing") || cursor.get("asked")?.some(isUntaken)) {
      const unused: UnusedAnswerRecord[] = [];
      cursor.write(takeUnusedAnswers(cursor.read(), site, unused));
      thread.reportUnused(unused);
    }
  }

  listInterrupts(): Interrupt[] {
    return findQuestions(this.cursor.read(), this.site, isOpenInterrupt, true).map((found) =>
      toInterrupt(found, this.thread.codec),
    );
  }

  /** The replay of its latest attempt that has asked or called anything. */
  get replay(): StoredReplay | undefined {
    return this.last?.replay;
  }

  private closeReplay(): void {
    this.span.ended = true;
    this.span = { ended: false };
  }

  private createReplay(place: DocumentCursor<WorkRecord>, caller: CallingAttempt, labelPrefix: string): StoredReplay {
    const { thread, site, openGraph } = this;
    this.closeReplay();
    const [cursor, stored] = [place.bindTo(this.span), place.read()];
    const openLog = (call: DocumentCursor<WorkRecord>, at: WorkSite): TaskLog =>
      new StoredTaskLog(thread, call, at, "call", openGraph);
    const replay = new StoredReplay({
      thread,
      cursor,
      stored,
      site,
      caller,
      timeline: new Timeline(stored, caller),
      labelPrefix,
      openLog,
    });
    this.last = { place, replay };
    return replay;
  }

  /** Format 1 kept the questions and calls of routers with their node's. So a router gets all that is left so far. */
  private takeUnclaimed(): WorkRecord {
    const place = this.last?.place ?? this.cursor;
    const { asked, calls = {} } = this.replay?.listUnclaimedWork() ?? place.read();
    const { [OWN_GRAPH]: _, ...taken } = calls;
    place.put(
      "asked",
      place.get("asked")?.filter(({ id }) => !asked?.some((question) => question.id === id)),
    );
    for (const key of Object.keys(taken)) place.at("calls").put(key, undefined);
    return { asked, calls: taken, format1: true };
  }
}
brand(StoredTaskLog, "StoredTaskLog");

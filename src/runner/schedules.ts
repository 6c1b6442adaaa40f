// A schedule's state is an alarm in the database, which falls due at its next time. The runner that takes its lease queues
// a run whose id is made from that time. So if that runner dies before it has noted the firing, the next adds no second run.

import { checkOption, GraphError } from "../core/errors.js";
import { isPlainObject } from "../core/freeze.js";
import { isPromise, type MaybePromise, markHandled } from "../core/promise.js";
import { checkKeys } from "../core/suggest.js";
import type { ThreadMetadata } from "../index.js";
import { type Alarms, deriveId, isStorableText, type RunQueue } from "../integration/index.js";
import { CronTimes } from "./cron.js";
import type { Registry, ServedGraph } from "./registry.js";
import { checkStoredOptions, STORED_OPTIONS } from "./start.js";
import type { Schedule } from "./types.js";

const SCHEDULE_OPTIONS = [
  "graph",
  "cron",
  "timeZone",
  "input",
  "threadId",
  "contextSeed",
  ...STORED_OPTIONS.filter((name) => name !== "checkpointId"),
];

/** A schedule that is kept in the database, and not in code. Any runner with its graph fires it. */
export interface StoredSchedule extends Schedule {
  /** It does not fire after this time, nor while it is not `enabled`. */
  readonly endAt?: Date | undefined;
  readonly enabled?: boolean | undefined;
  /** Given to each of its runs. */
  readonly details?: unknown;
}

/** A schedule, and when it fires next. */
export interface ScheduleInfo {
  readonly id: string;
  readonly schedule: StoredSchedule;
  readonly nextAt: Date | undefined;
}

/** What is stored for a schedule. */
interface ScheduleState {
  readonly cron: string;
  readonly timeZone: string;
  /** All times up to this one have fired, or were skipped. */
  readonly after: number;
  readonly nextAt?: number | undefined;
  /** The run that it last started. */
  readonly last?: { readonly runId: string; readonly threadId: string } | undefined;
  /** The schedule itself, unless it is in code. */
  readonly text?: string | undefined;
}

/** Checks a schedule, and gives its times. */
function checkSchedule(name: string, schedule: Schedule, more: readonly string[] = []): CronTimes {
  const owner = `schedule '${name}'`;
  checkOption(
    "A schedule's name",
    name,
    isStorableText(name) && /^.{1,200}$/su.test(name),
    "text of 1 to 200 characters",
  );
  checkOption(
    `The ${owner}`,
    schedule ?? null,
    typeof schedule?.graph === "string",
    "an object such as { graph, cron, input }",
  );
  checkKeys(`The ${owner}`, schedule, [...SCHEDULE_OPTIONS, ...more]);
  checkStoredOptions(schedule);
  return new CronTimes(owner, schedule.cron, schedule.timeZone);
}

/** Refuses input that would fail at every firing: at once, unless a schema is asynchronous. */
function checkInput(name: string, { hosted }: ServedGraph, { input }: Schedule): MaybePromise<unknown> {
  const refuse = (cause: unknown): never => {
    if (!(cause instanceof GraphError)) throw cause;
    throw new GraphError(cause.code, `Schedule '${name}' cannot run. ${cause.message}`, { cause });
  };
  try {
    const checked = hosted.checkInput(input);
    return isPromise(checked) ? checked.catch(refuse) : checked;
  } catch (error) {
    return refuse(error);
  }
}

/** Keeps and fires a runner's schedules. */
export class Scheduler {
  /** The schedules in code, by the ids of their alarms. */
  private readonly declared = new Map<string, { name: string; schedule: Schedule; graph: ServedGraph }>();
  /** Rejects if an asynchronous schema refuses the input of one of them. */
  readonly checked: Promise<unknown>;
  private registering: Promise<void> | undefined;

  constructor(
    private readonly registry: Registry,
    schedules: Readonly<Record<string, Schedule>> = {},
  ) {
    checkOption("schedules", schedules, isPlainObject(schedules), "an object such as { name: schedule }");
    for (const [name, schedule] of Object.entries(schedules)) {
      checkSchedule(name, schedule);
      const graph = registry.get(schedule.graph);
      graph.queue.serializer.encode([schedule.input, schedule.contextSeed], `schedule '${name}'`);
      this.declared.set(JSON.stringify([graph.name, name]), { name, schedule, graph });
    }
    const checks = Array.from(this.declared.values(), ({ name, graph, schedule }) => checkInput(name, graph, schedule));
    this.checked = markHandled(Promise.all(checks));
  }

  /** The names under which the schedules in code fall due. Only the runners that have one look for it. */
  listNames(queue: RunQueue): string[] {
    return [...this.declared].flatMap(([id, { graph }]) => (graph.queue === queue ? [toDueName(id)] : []));
  }

  /** Stores those in code that are new, or whose times have changed. Their first time is the next from now. */
  register(): Promise<void> {
    const registerAll = async (): Promise<void> => {
      for (const [id, { schedule, graph }] of this.declared)
        if (!hasTimes(await openAlarms(graph.queue).read(id), schedule)) await this.save(id, graph, schedule);
    };
    this.registering ??= registerAll().catch((error) => {
      this.registering = undefined;
      throw error;
    });
    return this.registering;
  }

  /** Stores a schedule, or replaces it. `tags` let `list` find it. */
  async put(id: string, schedule: StoredSchedule, tags: ThreadMetadata): Promise<void> {
    checkSchedule(id, schedule, ["endAt", "enabled", "details"]);
    const graph = this.registry.get(schedule.graph);
    if (schedule.threadId === undefined) await graph.hosted.checkInput(schedule.input);
    const text = graph.queue.serializer.encode({ ...schedule, graph: graph.name }, "the schedule");
    await this.save(id, graph, schedule, { text, tags });
  }

  /** Removes a stored schedule. */
  async remove(id: string): Promise<void> {
    for (const queue of this.registry.queues.keys())
      if (await openAlarms(queue).read(id)) await openAlarms(queue).remove(id);
  }

  /** A stored schedule. */
  async find(id: string): Promise<ScheduleInfo | undefined> {
    for (const queue of this.registry.queues.keys()) {
      const info = this.describe(queue, id, await openAlarms(queue).read(id));
      if (info) return info;
    }
    return undefined;
  }

  /** The stored schedules that have these tags, for this runner's graphs. */
  async *list(tags: ThreadMetadata): AsyncGenerator<ScheduleInfo> {
    for (const queue of this.registry.queues.keys())
      for await (const [id, state] of openAlarms(queue).list(tags)) {
        const info = this.describe(queue, id, state);
        if (info) yield info;
      }
  }

  /** The schedules in code, by their names. */
  listDeclared(): ScheduleInfo[] {
    return [...this.declared.values()].map(({ name, schedule }) => {
      const next = new CronTimes(name, schedule.cron, schedule.timeZone).findNext(Date.now());
      return { id: name, schedule, nextAt: next === undefined ? undefined : new Date(next) };
    });
  }

  /** A schedule in code: its times, when it fires next, and where its last run is. Before that, it fires if it can `report`. */
  async visitDeclared(
    name: string,
    report?: (error: unknown) => void,
  ): Promise<(Pick<ScheduleState, "nextAt" | "last"> & { graph: string; times: CronTimes }) | undefined> {
    const [id = "", { graph, schedule } = {}] = [...this.declared].find(([, one]) => one.name === name) ?? [];
    if (!graph || !schedule) return undefined;
    if (report) await this.fire(graph.queue, id, toDueName(id), report);
    const { cron, timeZone, nextAt, last } = { ...schedule, ...(await openAlarms(graph.queue).read(id)) };
    return { graph: graph.key, times: new CronTimes(name, cron, timeZone), nextAt, last };
  }

  /** Fires a schedule if its time has come. Only storage makes it throw: a run that cannot be queued is reported. */
  fire(
    queue: RunQueue,
    id: string,
    dueName: string,
    report: (error: unknown, schedule: string) => void,
  ): Promise<void> {
    const declared = this.declared.get(id);
    const { hosted } = declared?.graph ?? this.registry.getByName(queue, dueName);
    const name = declared?.name ?? id;
    return openAlarms(queue).update(id, { wait: false, leaseMs: hosted.leaseMs }, async (state, now) => {
      if (!state) return undefined;
      const times = new CronTimes(name, state.cron, state.timeZone);
      const time = times.findLatest(state.after, now);
      let [{ last }, nextAt] = [state, times.findNext(Math.max(state.after, now))];
      try {
        const schedule: StoredSchedule = declared?.schedule ?? queue.serializer.decode(state.text ?? "");
        nextAt = limit(nextAt, schedule);
        // A runner that died before it had noted its firing may have queued the time that was due then.
        const [unnoted] =
          state.nextAt !== undefined && state.nextAt !== time
            ? await queue.findRuns([await deriveRunId(id, state.nextAt)])
            : [];
        if (unnoted) last = { runId: unnoted.runId, threadId: unnoted.threadId };
        if (time !== undefined && limit(time, schedule) && !(await isUnderWay(queue, last)))
          last = await startRun(hosted, id, name, schedule, time);
      } catch (error) {
        if (Object(error).code === "STORAGE_FAILED") throw error;
        report(error, name);
      }
      return { state: { ...state, after: time ?? state.after, nextAt, last }, at: nextAt, graph: dueName };
    });
  }

  private save(
    id: string,
    graph: ServedGraph,
    schedule: StoredSchedule,
    stored?: { text: string; tags: ThreadMetadata },
  ): Promise<void> {
    const times = new CronTimes(id, schedule.cron, schedule.timeZone);
    return openAlarms(graph.queue).update(id, { wait: true, leaseMs: graph.hosted.leaseMs }, async (old, now) => {
      // A time that is due stays so, unless the times have changed or were turned off.
      const after = hasTimes(old, schedule) && old?.nextAt !== undefined ? old.after : Math.max(now, old?.after ?? 0);
      const nextAt = limit(times.findNext(after), schedule);
      const state = { cron: times.text, timeZone: times.timeZone, after, nextAt, last: old?.last, text: stored?.text };
      return { state, at: nextAt, graph: stored ? graph.name : toDueName(id), tags: stored?.tags };
    });
  }

  private describe(queue: RunQueue, id: string, state: ScheduleState | undefined): ScheduleInfo | undefined {
    const stored = state?.text === undefined ? undefined : queue.serializer.decode<StoredSchedule>(state.text);
    const graph = stored && this.registry.queues.get(queue)?.get(stored.graph);
    const nextAt = state?.nextAt === undefined ? undefined : new Date(state.nextAt);
    return graph && { id, schedule: { ...stored, graph: graph.key }, nextAt };
  }
}

function openAlarms(queue: RunQueue): Alarms<ScheduleState> {
  return queue.openAlarms();
}

/** No graph's name starts so. */
function toDueName(id: string): string {
  return `~${id}`;
}

function hasTimes(state: ScheduleState | undefined, { cron, timeZone = "UTC" }: Schedule): boolean {
  return state?.cron === cron && state.timeZone === timeZone;
}

/** The time, if the schedule may fire then. */
function limit(time: number | undefined, { enabled = true, endAt }: StoredSchedule): number | undefined {
  return enabled && time !== undefined && time <= (endAt?.getTime() ?? Infinity) ? time : undefined;
}

/** Whether a firing's run is queued, at work or paused. Another run may have answered its question and gone on. */
async function isUnderWay(queue: RunQueue, last: ScheduleState["last"]): Promise<boolean> {
  const [run] = last ? await queue.findRuns([last.runId]) : [];
  if (run?.status !== "paused") return run?.status === "queued" || run?.status === "running";
  const { status } = (await queue.checkpointer.getThread(run.threadId)) ?? {};
  return status === "paused" || status === "pending";
}

function deriveRunId(id: string, time: number): Promise<string> {
  return deriveId(["schedule", id, new Date(time).toISOString()]);
}

async function startRun(
  hosted: ServedGraph["hosted"],
  id: string,
  name: string,
  schedule: StoredSchedule,
  time: number,
): Promise<ScheduleState["last"]> {
  const { graph, cron, timeZone, endAt, enabled, input, contextSeed, details, threadId: given, ...options } = schedule;
  const scheduledAt = new Date(time).toISOString();
  const runId = await deriveRunId(id, time);
  const [threadId, metadata] = [given ?? runId, { ...options.metadata, schedule: name, scheduledAt }];
  await hosted.enqueue({
    runId,
    threadId,
    input,
    options: { ...options, metadata },
    seed: [contextSeed],
    time: undefined,
    details,
  });
  return { runId, threadId };
}

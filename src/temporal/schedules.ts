// Each schedule is a Temporal Schedule, but Temporal does not work out its times. Its calendars would skip 02:30 on the day
// the clocks go forward, and fire twice on the day they go back. So it is given the next few times in UTC, and each firing
// gives it the next few again. A firing only asks the runner's scheduler to look, and that decides whether a run starts.
import { Context } from "@temporalio/activity";
import {
  ApplicationFailure,
  type CalendarSpec,
  MONTHS,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
} from "@temporalio/client";
import type { CronTimes } from "../runner/cron.js";
import type { Scheduler } from "../runner/schedules.js";
import type { WorkerContext } from "./attempt.js";
import { WORKFLOW_TASK_TIMEOUT } from "./service.js";

const TIMES_AHEAD = 10;
/** Temporal refuses a later year, and a longer comment. */
const [END_OF_CALENDARS, MAX_COMMENT] = [Date.UTC(2101), 200];
/** A schedule counts as removed once this many attempts at one firing have found no worker that has it. */
const REMOVAL_ATTEMPTS = 20;

/** Keeps the Temporal Schedules of a worker's `schedules`. */
export class TemporalSchedules {
  constructor(
    private readonly worker: WorkerContext,
    private readonly scheduler: Scheduler | undefined,
  ) {}

  /** Creates them or brings them up to date. One whose time has been missed fires. */
  async register(): Promise<void> {
    await this.scheduler?.checked;
    await this.scheduler?.register();
    for (const { id: name } of this.scheduler?.listDeclared() ?? []) {
      const state = await this.scheduler?.visitDeclared(name);
      if (state) await this.arm(name, state.times, state.nextAt);
    }
  }

  /** The activity of a firing. It is safe to repeat, and ends only once Temporal has a time that is still to come. */
  readonly fire = async (name: string): Promise<void> => {
    const { attempt, currentAttemptScheduledTimestampMs: firedAt } = Context.current().info;
    const state = await this.scheduler?.visitDeclared(name, (error) => this.worker.report(error, { schedule: name }));
    if (!state) {
      // In a deploy, other workers may have it.
      if (attempt < REMOVAL_ATTEMPTS) throw retry("This worker does not have the schedule");
      return this.worker.service.request(() => this.getHandle(name).delete().catch(ignoreRemoved));
    }
    const { graph, times, nextAt, last } = state;
    if (last) await this.worker.threads.notify({ graph, threadId: last.threadId }, true);
    if (nextAt !== undefined && nextAt <= firedAt) throw retry("The database's clock is behind Temporal's");
    await this.arm(name, times, nextAt);
  };

  private async arm(name: string, times: CronTimes, nextAt: number | undefined): Promise<void> {
    const { service, threads } = this.worker;
    const handle = this.getHandle(name);
    const schedule = {
      spec: { calendars: listCalendars(times) },
      action: {
        type: "startWorkflow",
        workflowType: "stepgraphSchedule",
        taskQueue: threads.taskQueue,
        args: [name] as unknown[],
        priority: { priorityKey: 1 },
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      },
      // A time that comes while a firing is under way, or waits for a worker, leads to one more look.
      policies: { overlap: "BUFFER_ONE", catchupWindow: "365d" },
    } as const;
    const isPaused = await service.request(async () => {
      const known = await handle.describe().catch(ignoreRemoved);
      if (known) await handle.update(({ state }) => ({ ...schedule, state }));
      else await service.client.schedule.create({ ...schedule, scheduleId: handle.scheduleId }).catch(ignoreTaken);
      return known?.state.paused;
    });
    // Temporal passes over a time that came before it was told.
    if (!isPaused && nextAt !== undefined && nextAt <= Date.now())
      await service.request(() => handle.trigger("BUFFER_ONE"));
  }

  private getHandle(name: string) {
    const { service, threads } = this.worker;
    return service.client.schedule.getHandle(`stepgraph/${encodeURIComponent(threads.taskQueue)}/${name}`);
  }
}

function listCalendars(times: CronTimes): CalendarSpec[] {
  const calendars: CalendarSpec[] = [];
  let time = times.findNext(Date.now());
  for (; time !== undefined && time < END_OF_CALENDARS && calendars.length < TIMES_AHEAD; time = times.findNext(time))
    calendars.push(toCalendar(new Date(time), `${times.text} (${times.timeZone})`.slice(0, MAX_COMMENT)));
  return calendars;
}

function toCalendar(time: Date, comment: string): CalendarSpec {
  return {
    year: time.getUTCFullYear(),
    month: MONTHS[time.getUTCMonth()],
    dayOfMonth: time.getUTCDate(),
    hour: time.getUTCHours(),
    minute: time.getUTCMinutes(),
    second: time.getUTCSeconds(),
    comment,
  };
}

function retry(message: string): ApplicationFailure {
  return ApplicationFailure.create({ type: "NotYet", message, category: "BENIGN", nextRetryDelay: "250ms" });
}

function ignoreRemoved(error: unknown): undefined {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}

/** Another worker has created it meanwhile. */
function ignoreTaken(error: unknown): void {
  if (!(error instanceof ScheduleAlreadyRunning)) throw error;
}

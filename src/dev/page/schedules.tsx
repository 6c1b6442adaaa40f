import type { ScheduleRow } from "../protocol.js";
import { fetchJson, post, toUrl } from "./api.js";
import { ActionButton, useAction } from "./gate.js";
import { useLive } from "./live.js";
import { navigate } from "./location.js";
import { useOpenThread } from "./open-thread.js";
import { ErrorAlert, Section } from "./parts.js";
import { TimeLeft } from "./waits.js";

/** The graph's schedules, each with its next time and the way to run it now. */
export function Schedules() {
  const { name: graph } = useOpenThread();
  const url = toUrl("schedules", { graph });
  const { value: schedules = [] } = useLive<ScheduleRow[]>(url, (_, signal) => fetchJson(url, { signal }));
  const { runAction, error } = useAction();
  const fire = async (id: string): Promise<void> =>
    navigate({ graph, thread: String(await post(toUrl("fire", { graph, id }))) });
  return schedules.length === 0 ? null : (
    <Section title="Schedules">
      {schedules.map(({ id, cron, timeZone, nextAt }) => (
        <article key={id} class="planned" aria-label={id}>
          <div class="caption">
            <code>{id}</code>
            <span class="note">
              <samp>{cron}</samp> in {timeZone}
            </span>
          </div>
          <div class="buttons countdown">
            {nextAt === undefined ? <span class="note">It does not fire again.</span> : <TimeLeft until={nextAt} />}
            <ActionButton onClick={() => runAction(() => fire(id))}>Run now</ActionButton>
          </div>
        </article>
      ))}
      <ErrorAlert error={error} />
    </Section>
  );
}

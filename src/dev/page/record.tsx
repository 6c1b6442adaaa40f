import { isJsonObject, type JsonObject } from "../../core/json.js";
import type { AnswerView, TaskRow } from "../protocol.js";
import { Changes } from "./changes.js";
import { formatDuration, formatNodePath } from "./format.js";
import type { ShownStep } from "./loading.js";
import { useOpenThread } from "./open-thread.js";
import { Section, TruncatedList } from "./parts.js";
import { Subgraphs } from "./subgraphs.js";
import { JsonTree } from "./value.js";

/** What a step did: the answers that it took, its changes, its tasks and subgraphs, and the state after it. */
export function StepRecord({ shown, metadata }: { shown: ShownStep; metadata: JsonObject }) {
  const { thread, showHistory } = useOpenThread();
  const { answers, changes, tasks, subgraphs, values } = shown.view;
  return (
    <>
      {answers.length > 0 && (
        <Section title={answers.every(({ wait }) => wait) ? "Waits" : "Answers"}>
          <TruncatedList of={answers} first={10}>
            {(answer) => <Answer key={answer.id} {...answer} />}
          </TruncatedList>
        </Section>
      )}
      <Section title="Changes">
        {changes?.length ? <Changes changes={changes} /> : <p class="note">{explainNoChanges(shown)}</p>}
      </Section>
      {tasks.length > 0 && (
        <Section title="Tasks">
          <Tasks tasks={tasks} />
        </Section>
      )}
      {subgraphs.length > 0 && (
        <Section title="Subgraphs">
          <Subgraphs shown={shown} />
        </Section>
      )}
      <Section title="State">
        <TruncatedList of={Object.entries(isJsonObject(values) ? values : {})} first={50}>
          {([key, value]) => (
            <div key={key} class="entry">
              <JsonTree name={key} tree={value} open={0} />
              <button type="button" class="history" aria-label={`History of ${key}`} onClick={() => showHistory(key)} />
            </div>
          )}
        </TruncatedList>
      </Section>
      <Section title="Thread">
        <JsonTree name="id" tree={thread} />
        {Object.keys(metadata).length > 0 && <JsonTree name="metadata" tree={metadata} />}
      </Section>
    </>
  );
}

function explainNoChanges({ step, view }: ShownStep): string {
  if (!view.changes) return "The step before this one has been pruned, so its changes are not known.";
  if (step.kind !== "stop") return "This step left the state as it was.";
  const inner = view.subgraphs.length > 0 ? " What a subgraph writes arrives here when it ends." : "";
  return `This step has not changed the state so far.${inner}`;
}

function Answer({ path, value, answer, wait, expired, isUnused }: AnswerView) {
  const ending = { sleep: "Its sleep ended.", mail: "No mail came in time.", question: "No answer came in time." };
  return (
    <div class="change">
      <div class="caption">
        <code>{formatNodePath(path)}</code>
        {isUnused && <span class="wrong">not used: the question had changed</span>}
      </div>
      <div class="well">
        {!wait && <JsonTree name="question" tree={value} open={0} />}
        {expired ? (
          <p class="note">{ending[wait ?? "question"]}</p>
        ) : (
          <JsonTree name={wait ?? "answer"} tree={answer} open={2} />
        )}
      </div>
    </div>
  );
}

function Tasks({ tasks }: { tasks: readonly TaskRow[] }) {
  const longest = tasks.reduce((most, { ms }) => Math.max(most, ms), Number.MIN_VALUE);
  return (
    <TruncatedList of={tasks} first={6}>
      {({ path, status, ms }, index) => (
        <div key={index} class={`task ${status}`}>
          <span class="title">
            {formatNodePath(path)} {status !== "done" && <span class="note">{status}</span>}
          </span>
          <span class="bar" style={{ width: `${(100 * ms) / longest}%` }} />
          <span class="note time">{formatDuration(ms)}</span>
        </div>
      )}
    </TruncatedList>
  );
}

import { useState } from "preact/hooks";
import { isSameJson } from "../../core/json.js";
import type { FieldProblem } from "../protocol.js";
import { toRefusal } from "./api.js";
import { type FormDraft, readForm, toDraft, toFormFields } from "./draft.js";
import { Fields } from "./fields.js";
import { Problems } from "./form.js";
import type { ActionRequest, OpenThread } from "./open-thread.js";
import { sendAction } from "./send.js";
import { getSaved, useStore } from "./store.js";
import type { ThreadTimeline } from "./timeline.js";

/** The form for a graph's context, and the way to send an action with it. On a thread, it starts with what the thread last ran with. */
export function useContextForm(
  { name, graph, thread }: Pick<OpenThread, "name" | "graph" | "thread">,
  timeline: ThreadTimeline | undefined,
  isWaiting: boolean,
) {
  const getDraft = (id: string | undefined) => getSaved<FormDraft>([name, id, "context"]);
  const fields = graph.context && toFormFields(graph.context, "context");
  const typed = useStore(getDraft(thread));
  const stored = fields && toDraft(fields, timeline?.context);
  const draft = typed ?? stored;
  // Its fields may yet change, and what was typed into the final ones would then be read wrongly.
  const isUnknown = graph.isPartial && (fields?.some(({ kind }) => kind === "any") ?? true);
  const [refused, setRefused] = useState<{ thread: string | undefined; problems: readonly FieldProblem[] }>();
  const send = async (target: string, request: ActionRequest): Promise<void> => {
    setRefused(undefined);
    const takesContext = request.route === "run" || request.route === "edit";
    if (takesContext && isUnknown && Object.values(typed ?? {}).some(Boolean))
      throw new Error("The type of the context is still being read from the source. Try again in a moment.");
    const hasForm = fields && !isUnknown;
    const entered = hasForm ? readForm(fields, draft) : { value: timeline?.context, problems: [] };
    const context = takesContext ? entered : undefined;
    await sendAction({ graph: name, thread: target }, request, context).catch((error) => {
      setRefused({ thread, problems: toRefusal(error).problems?.filter(({ inContext }) => inContext) ?? [] });
      throw error;
    });
    if (context && hasForm) getDraft(target).set(draft);
  };
  const isChanged = fields && !isSameJson(readForm(fields, draft).value, readForm(fields, stored).value);
  const form = fields && fields.length > 0 && (
    <details class="context" open>
      <summary>
        Context <span class="note">sent with each run of this thread</span>
      </summary>
      <Problems.Provider value={(refused?.thread === thread && refused?.problems) || []}>
        {isUnknown ? (
          <p class="note">Reading its type from the source…</p>
        ) : (
          <Fields fields={fields} draft={draft} onChange={(next) => getDraft(thread).set(next)} />
        )}
      </Problems.Provider>
      {isWaiting && isChanged && (
        <p class="note">A wait that ends goes on with the context that it had, not with this.</p>
      )}
    </details>
  );
  return { form, send };
}

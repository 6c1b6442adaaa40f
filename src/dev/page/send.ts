import type { FieldProblem, RefusalView } from "../protocol.js";
import { post, RefusedError, toRefusal, toUrl } from "./api.js";
import { activity } from "./connection.js";
import type { FormValue } from "./draft.js";
import type { ActionRequest } from "./open-thread.js";

/** Posts an action. If it is refused, the error has all that the page and the server found wrong with its values. */
export async function sendAction(
  target: { graph: string; thread: string },
  { route, body, problems = [] }: ActionRequest,
  context: FormValue | undefined,
): Promise<void> {
  const own = [...problems, ...(context?.problems.map((problem) => ({ ...problem, inContext: true })) ?? [])];
  const posting = post(toUrl(route, target), { ...body, context: context?.value, onlyCheck: own.length > 0 });
  if (own.length === 0) return waitForStart(target.thread, posting);
  const refusal: Partial<RefusalView> = await posting.then(() => ({}), toRefusal);
  // A field that could not be read was left out, which the server may find fault with too.
  const isNews = (found: FieldProblem): boolean =>
    !own.some(
      ({ inContext, path }) => inContext === found.inContext && (path.length === 0 || path[0] === found.path[0]),
    );
  const all = [...own, ...(refusal.problems?.filter(isNews) ?? [])];
  throw new RefusedError({ message: all.map(({ message }) => message).join(" "), problems: all });
}

/** A first node that works synchronously holds back the response, but the news that it has started gets through. */
function waitForStart(thread: string, posting: Promise<unknown>): Promise<void> {
  const wasIdle = !activity.value.has(thread);
  return new Promise((resolve, reject) => {
    const stop = activity.listen(() => wasIdle && activity.value.get(thread)?.length && resolve());
    posting.then(() => resolve(), reject).finally(stop);
  });
}

// Brings the documents of format 1 up to date. Stored checkpoints never change, so this is done whenever one is read.
import { canonicalize } from "../../core/canonical.js";
import { hashText } from "../../core/ids.js";
import { type FrameRecord, isSettled, OWN_GRAPH, type ThreadRecord, type WorkRecord } from "./records.js";
import { locateRoot, type Visitor, visitFrame, visitWork, type WorkSite } from "./visit.js";

/** The version of the documents that this release writes. */
export const DOCUMENT_FORMAT = 2;

/** How many records are searched for the start of a step. */
const MAX_RECORDS = 2_000;

/** What format 1 did not store of an unfinished step's calls, but its log tells. */
export interface CallHistory {
  /** For each call, how many records hold its outcome. The more, the earlier it settled. */
  readonly ages: ReadonlyMap<string, number>;
  /** Whether the state is known to be the one that they were made from. */
  readonly isUnedited: boolean;
}

const UNKNOWN_HISTORY: CallHistory = { ages: new Map(), isUnedited: false };

/** A thread's document in the present format. */
export function upgradeThread(stored: ThreadRecord & { drained?: true }, history = UNKNOWN_HISTORY): ThreadRecord {
  if (stored.format === DOCUMENT_FORMAT) return stored;
  const { drained, ...thread } = stored;
  const upgraded = visitFrame(thread, locateRoot(undefined), createUpgrader(!drained, history));
  return { ...(drained ? upgraded : markBreakpoint(upgraded)), format: DOCUMENT_FORMAT };
}

/** The work of one task in the present format. */
export function upgradeWork(work: WorkRecord): WorkRecord {
  const site = { frame: locateRoot(undefined), node: "", getId: () => "" };
  return visitWork(work, site, createUpgrader(true, UNKNOWN_HISTORY));
}

/** Follows a thread's calls back to the start of their step, through the documents of its records, newest first. */
export async function readCallHistory(
  head: ThreadRecord,
  documents: AsyncIterable<ThreadRecord>,
): Promise<CallHistory> {
  const calls = listCalls(head);
  if (calls.size === 0) return UNKNOWN_HISTORY;
  const [ages, values] = [new Map<string, number>(), JSON.stringify(head.values)];
  let [isUnedited, checked, count] = [true, head.values, 0];
  for await (const older of documents) {
    const shared = [...listCalls(older)].filter(([id]) => calls.has(id));
    // A step that has other task ids is not the start of this one, which has then been forked.
    if (shared.length === 0) return { ages, isUnedited: isUnedited && sharesTask(older, head) };
    for (const [id, call] of shared) if (isSettled(call)) ages.set(id, (ages.get(id) ?? 0) + 1);
    isUnedited &&= older.values === checked || JSON.stringify(older.values) === values;
    checked = older.values;
    if (++count === MAX_RECORDS) break;
  }
  return { ages, isUnedited: false };
}

function sharesTask(one: FrameRecord, other: FrameRecord): boolean {
  const ids = new Set(one.tasks?.map(({ id }) => id));
  return other.tasks?.some(({ id }) => ids.has(id)) ?? false;
}

function listCalls(thread: ThreadRecord): Map<string, WorkRecord> {
  const calls = new Map<string, WorkRecord>();
  visitFrame(thread, locateRoot(undefined), {
    work(work, site, descend) {
      const caller = work.calls && site.getId();
      for (const [key, call] of Object.entries(work.calls ?? {})) calls.set(`${caller} ${key}`, call);
      return descend(work);
    },
  });
  return calls;
}

function createUpgrader(hasBreakpoints: boolean, history: CallHistory): Visitor {
  return {
    work(stored, site, descend) {
      const work = descend(stored);
      if (isSettled(work)) return work;
      // A subgraph that has been woken keeps its status until it runs.
      const isHeld = hasBreakpoints && work.state === "paused";
      return {
        ...work,
        graph: work.graph && isHeld ? markBreakpoint(work.graph) : work.graph,
        calls: upgradeCalls(work, site, history),
        asked: work.asked?.map((question) => ({ ...question, late: true })),
        format1: true,
      };
    },
  };
}

/** A breakpoint was a pause that no task had asked for, in a run that was not drained. */
function markBreakpoint<Frame extends FrameRecord>(frame: Frame): Frame {
  const isHeld = frame.status === "paused" && !frame.tasks?.some(({ state }) => state);
  return isHeld ? { ...frame, breakpoint: true } : frame;
}

/** Outcomes of the same age are numbered as their calls came, which is an order in which they can have come. */
function upgradeCalls({ calls, state }: WorkRecord, site: WorkSite, history: CallHistory): WorkRecord["calls"] {
  if (!calls) return undefined;
  const caller = site.getId();
  const getAge = (key: string): number => history.ages.get(`${caller} ${key}`) ?? 0;
  const byAge = Object.keys(calls).sort((a, b) => getAge(b) - getAge(a));
  const orders = new Map(byAge.map((key, index) => [key, index + 1]));
  const upgrade = (key: string, call: WorkRecord): WorkRecord => ({
    ...call,
    order: isSettled(call) ? orders.get(key) : undefined,
    stale: history.isUnedited ? undefined : true,
    // A caller that paused has waited for its calls. One that neither paused nor ended has thrown, or was dropped.
    abandoned: state === "paused" && !call.state && !isSettled(call) ? true : undefined,
  });
  return Object.fromEntries(
    Object.entries(calls).map(([key, call]) => [key, key === OWN_GRAPH ? call : upgrade(key, call)]),
  );
}

/** The name that format 1 gave to a call's arguments, by which its stored calls are found, and its task ids made. */
export function fingerprintFormat1(value: unknown): string {
  return hashText(canonicalize(value, describeFormat1Instance));
}

/** An instance counted by its JSON, or else its fields and getters; or by its texts alone, if it held other instances. */
function describeFormat1Instance(object: object): string | undefined {
  if (typeof object === "function") return undefined;
  const { toJSON, constructor: type }: { toJSON?: unknown; constructor?: { name: string } } = object;
  const descriptors = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(object)));
  try {
    const names = [...Object.keys(object), ...descriptors.flatMap(([name, { get }]) => (get ? [name] : []))];
    const fields =
      typeof toJSON === "function"
        ? [["", toJSON.call(object)]]
        : names.map((name) => [name, Reflect.get(object, name)]);
    let holdsInstances = false;
    const text = canonicalize(fields, () => {
      holdsInstances = true;
      return "";
    });
    return (
      type?.name +
      (holdsInstances && !toJSON ? canonicalize(fields.filter(([, value]) => typeof value === "string")) : text)
    );
  } catch {
    return type?.name;
  }
}

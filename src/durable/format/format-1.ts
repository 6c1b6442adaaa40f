// Brings the documents of format 1 up to date. Stored checkpoints never change, so this is done whenever one is read.
import { canonicalize } from "../../core/canonical.js";
import { hashText } from "../../core/ids.js";
import { type FrameRecord, isSettled, OWN_GRAPH, type ThreadRecord, type WorkRecord } from "./records.js";
import { locateRoot, type Visitor, visitFrame, visitWork } from "./visit.js";

/** The version of the documents that this release writes. */
export const DOCUMENT_FORMAT = 2;

/** A thread's document in the present format. */
export function upgradeThread(stored: ThreadRecord & { readonly drained?: true }): ThreadRecord {
  if (stored.format === DOCUMENT_FORMAT) return stored;
  const { drained, ...thread } = stored;
  return { ...visitFrame(thread, locateRoot(undefined), createUpgrader(!drained)), format: DOCUMENT_FORMAT };
}

/** The work of one task in the present format. */
export function upgradeWork(work: WorkRecord): WorkRecord {
  return visitWork(work, { frame: locateRoot(undefined), node: "", getId: () => "" }, createUpgrader(true));
}

function createUpgrader(hasBreakpoints: boolean): Visitor {
  return {
    // A breakpoint was a pause that no task had asked for, in a run that was not drained.
    frame(frame, _, descend): FrameRecord {
      const isHeld = frame.status === "paused" && !frame.tasks?.some(({ state }) => state === "paused");
      return isHeld && hasBreakpoints ? { ...descend(frame), breakpoint: true } : descend(frame);
    },
    work(work, _, descend) {
      const upgraded = descend(work);
      if (isSettled(work)) return upgraded;
      // The order of outcomes was not stored. That of their calls is one in which they can have come.
      const calls = Object.entries(upgraded.calls ?? {}).map(
        ([key, call], index) =>
          [key, isSettled(call) && key !== OWN_GRAPH ? { ...call, order: index + 1 } : call] as const,
      );
      const asked = work.asked?.map((question) => ({ ...question, late: true as const }));
      return { ...upgraded, calls: work.calls && Object.fromEntries(calls), asked, format1: true };
    },
  };
}

/** The name that format 1 gave to a call's arguments, by which its stored calls are found, and its task ids made. */
export function fingerprintFormat1(value: unknown): string {
  return hashText(canonicalize(value, describeInstance));
}

/** An instance counted by its JSON, or else its fields and getters; or by its texts alone, if it held other instances. */
function describeInstance(object: object): string | undefined {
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

import type { MetadataChanges, ThreadMetadata } from "../durable/log/thread-log.js";

/** Metadata after some changes, as JSON keeps it. */
export function mergeMetadata(metadata: ThreadMetadata, changes: MetadataChanges): ThreadMetadata {
  return JSON.parse(JSON.stringify({ ...metadata, ...changes }));
}

/** Whether metadata has all the wanted values. */
export function hasAll(metadata: ThreadMetadata, wanted: ThreadMetadata): boolean {
  return Object.keys(wanted).every((key) => metadata[key] === wanted[key]);
}

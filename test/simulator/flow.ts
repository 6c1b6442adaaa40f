// The value that a program hands from statement to statement. It is two hashes of all that has led to it, such as
// "1x9f|k2q7". The first is the same in every right run. The second also covers what may differ between right runs:
// drawn ids, the winners of races, edited amounts, and the thread.

export type Flow = string;

/** A flow that has also been through the given things. */
export function mix(flow: Flow, fixed: string, varying = ""): Flow {
  return `${hash(getFixed(flow) + fixed)}|${hash(flow + fixed + varying)}`;
}

/** A flow that has also been through others. */
export function merge(flow: Flow, others: readonly Flow[]): Flow {
  return mix(flow, others.map(getFixed).join(), others.join());
}

export function getFixed(flow: Flow): string {
  return flow.slice(0, flow.indexOf("|"));
}

/** FNV-1a. */
function hash(text: string): string {
  let bits = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) bits = Math.imul(bits ^ text.charCodeAt(index), 0x01000193);
  return (bits >>> 0).toString(36);
}

// What has really happened, as the world outside the library knows it. Each effect has an address, and must happen once.
//
// No library can store an effect in the same instant in which it happens. So an effect is in doubt until storage has had
// the chance to take it, and if its process is lost before then, it may be repeated, under the same `taskId`.

/** Who does some work: a process, or one of its leases. Once it is lost, it can store nothing more. */
export interface Actor {
  readonly isLost: boolean;
}

/** One side effect. */
export interface Effect {
  readonly address: string;
  readonly by: Actor;
  /** Storage has had its chance. */
  isSecure: boolean;
  /** It did not happen, or has been set aside. */
  isVoid: boolean;
}

/** Whether an effect rules out another at its address. */
export function isBinding({ by, isSecure, isVoid }: Effect): boolean {
  return !isVoid && (isSecure || !by.isLost);
}

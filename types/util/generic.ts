/**
 * `Key` if a condition about it is true, and `never` if it is false or depends on a type parameter of the user's. tsc
 * would put such a condition off, and with it every check that uses it. But where it compares a condition that is put
 * off, and one branch is `any`, it goes by the other branch.
 *
 * @example
 * type Key<T> = KeyIfKnownTrue<"item", undefined extends T ? true : false>; // never, also inside a generic function
 */
export type KeyIfKnownTrue<Key, Condition> = Boxed<Key, Condition> extends { is: never } ? never : Key;

/** The test of `Key` keeps tsc from deciding here, where the condition is still a type parameter too. */
type Boxed<Key, Condition> = Key extends unknown ? { is: true extends Condition ? any : never } : never;

/**
 * Accepts every value. As the bound of a `const` type parameter it keeps literals, without making arrays read-only.
 * Its own literals keep those that a callback returns, as in `list.map(() => ({ role: "user" }))`.
 *
 * @example
 * declare function keep<const T extends Literal>(value: T): T;
 * const kept: { role: "user"; ids: number[] } = keep({ role: "user", ids: [1] });
 */
export type Literal = {} | "" | 0 | false | null | undefined | Literal[] | { [key: string]: Literal };

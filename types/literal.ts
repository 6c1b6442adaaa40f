/**
 * Accepts every value. As the bound of a `const` type parameter it keeps literals, without making arrays read-only.
 *
 * @example
 * declare function keep<const T extends Literal>(value: T): T;
 * const kept: { role: "user"; ids: number[] } = keep({ role: "user", ids: [1] });
 */
export type Literal = {} | null | undefined | Literal[] | { [key: string]: Literal };

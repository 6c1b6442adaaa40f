/** Memory across threads. */
export type Store = {};

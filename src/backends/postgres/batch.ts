// Lets the calls of one function that are made in one turn of the event loop share a statement, and so a commit. No timer
// is involved, and a call that is alone is sent as it is.
import { groupBy } from "../../core/collections.js";
import { defer } from "../../core/timers.js";
import type { Row } from "../sql.js";
import type { PostgresConnection } from "./connection.js";

/** Several statements of this size keep more of the database's cores busy than one would. */
const MAX_ROWS = 34;
/** A call with more characters is sent alone, since escaping them would cost more than the statement. */
const MAX_CHARACTERS = 16_384;
/** A shared statement fails if it has waited this long for a row that another transaction has locked. */
const LOCK_WAIT_MS = 250;
/** After a shared statement has failed, calls go alone for this long, so that one whose row is locked holds up no other. */
const APART_MS = 10_000;

interface PendingCall {
  readonly values: readonly [threadId: string, ...rest: unknown[]];
  readonly timeoutMs: number;
  resolve(rows: Row[]): void;
  reject(error: unknown): void;
}

/** Sends the calls of one statement. */
export class Batcher {
  private readonly single: string;
  private readonly shared: string;
  private waiting: PendingCall[] = [];
  private apartUntil = 0;

  /**
   * `types` are those of the arguments, of which the first is the id of a thread. `createSql` gets the arguments as SQL,
   * and gives what to select, and from what.
   */
  constructor(
    private readonly db: PostgresConnection,
    types: readonly string[],
    createSql: (args: string) => readonly [select: string, from?: string],
  ) {
    const [select, from] = createSql(types.map((type, index) => `$${index + 1}::${type}`).join(", "));
    this.single = `SELECT ${select}${from ? ` FROM ${from}` : ""}`;
    const [each, beside] = createSql(types.map((type, index) => `(call->>${index})::${type}`).join(", "));
    // The calls are read only once the timeout is set, for this statement alone.
    const calls = `CASE WHEN set_config('lock_timeout', '${LOCK_WAIT_MS}', true) IS NOT NULL THEN $1::jsonb END`;
    this.shared = `SELECT place::text, ${each}
      FROM jsonb_array_elements(${calls}) WITH ORDINALITY AS calls (call, place)${beside ? `, ${beside}` : ""}`;
  }

  /** The rows that a call gives. */
  send(values: PendingCall["values"], timeoutMs = Infinity): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      const call = { values, timeoutMs, resolve, reject };
      const isLarge = values.some(
        (value) => Array.isArray(value) || (typeof value === "string" && value.length > MAX_CHARACTERS),
      );
      if (isLarge) void this.sendAlone(call);
      else if (this.waiting.push(call) === 1) defer(() => this.flush());
    });
  }

  /** Every statement locks its threads in the order of their ids, so no two can wait for each other. */
  private flush(): void {
    const calls = this.waiting.sort(({ values: [a] }, { values: [b] }) => (a < b ? -1 : Number(a > b)));
    this.waiting = [];
    if (calls.length === 1 || performance.now() < this.apartUntil) for (const call of calls) void this.sendAlone(call);
    else while (calls.length > 0) void this.sendTogether(calls.splice(0, MAX_ROWS));
  }

  private sendAlone({ values, timeoutMs, resolve, reject }: PendingCall): Promise<void> {
    return this.db.query(this.single, [...values], { timeoutMs, prepare: true }).then(resolve, reject);
  }

  private async sendTogether(calls: readonly PendingCall[]): Promise<void> {
    const timeoutMs = Math.min(...calls.map((call) => call.timeoutMs));
    try {
      const json = JSON.stringify(calls.map(({ values }) => values));
      const rows = await this.db.query(this.shared, [json], { timeoutMs, prepare: true });
      const byPlace = groupBy(rows, ({ place }) => Number(place));
      for (const [index, { resolve }] of calls.entries()) resolve(byPlace.get(index + 1) ?? []);
    } catch (error) {
      this.apartUntil = performance.now() + APART_MS;
      // An error of the database's own has undone the whole statement, and may be the fault of one call.
      const isUndone = Object(error).severity === "ERROR";
      for (const call of calls)
        if (isUndone) void this.sendAlone(call);
        else call.reject(error);
    }
  }
}

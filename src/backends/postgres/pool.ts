import { GraphError } from "../../core/errors.js";
import { hashText } from "../../core/ids.js";
import { noop } from "../../core/promise.js";
import type { Row } from "../sql.js";
import { SilenceError, SilenceTimer } from "./silence.js";

/** A `Pool` of the `pg` package, or anything with its `query`. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** What is used of `pg`'s own pool. */
interface PgPool extends PostgresPool {
  readonly options: { readonly max: number; readonly password?: unknown };
  readonly idleCount: number;
  readonly totalCount: number;
  readonly waitingCount: number;
  connect(): Promise<PgClient>;
  on(event: "error" | "connect", listener: () => void): unknown;
  off(event: "error", listener: () => void): unknown;
  listeners(event: "connect"): (() => void)[];
  end(): Promise<void>;
}

/** What is used of one of its connections. */
interface PgClient {
  readonly connection?: { readonly stream?: { readonly bytesRead?: number; destroy?(): void } };
  query(config: { name: string | undefined; text: string; values: unknown[]; types: object }): Promise<{ rows: Row[] }>;
  on(event: "error", listener: () => void): unknown;
  off(event: "error", listener: () => void): unknown;
  release(destroy?: boolean): void;
}

/** How one statement is sent. */
export interface StatementOptions {
  /** How long the database may stay silent. */
  readonly timeoutMs: number;
  /** Takes a spare connection if the pool has none free, or `"always"`. */
  readonly spare?: "ifFull" | "always" | undefined;
  /** Prepares the statement, where that is possible. It must be one of a few that run often. */
  readonly prepare?: boolean | undefined;
  /** Gives one more value, at the moment when the statement has its connection. */
  readonly getLastValue?: (() => unknown) | undefined;
}

/** Statements select text only, which is the same in binary mode. This keeps a pool's own parsers away from it. */
const AS_TEXT = { getTypeParser: () => String };
/** The SQLSTATEs with which a statement is refused, unrun, if a pooler does not keep track of prepared statements. */
const NOT_PREPARED = ["26000", "42P05", "08P01", "0A000"];
const SPARE_SETTINGS = { max: 4, min: 0, idleTimeoutMillis: 250, allowExitOnIdle: true };

/** Sends statements over a pool, each with a time limit. A connection that fails or goes silent is not used again. */
export class TimedPool {
  private readonly pg: PgPool | undefined;
  /** A few more connections with the pool's settings, for when it cannot give one. */
  private spare: PgPool | undefined;
  /** How many replies have come. While this grows, a statement that waits for a connection is moving up the queue. */
  private replies = 0;
  /** How many requests for a connection ran out of time and are still open. Each may block one of the pool's places. */
  private overdue = 0;
  private readonly silence: SilenceTimer;
  /** The names of prepared statements, by their text. The sessions of a pool that was passed in are left as they are. */
  private names: Map<string, string> | undefined;
  /** Without a listener, a connection that drops would end the process. A statement reports what matters. */
  private readonly ignore = (): void => {};

  constructor(
    private readonly pool: PostgresPool,
    private readonly isOwned: boolean,
    private readonly connectMs: number,
  ) {
    this.pg = isPgPool(pool) ? pool : undefined;
    this.silence = new SilenceTimer(connectMs);
    this.names = isOwned ? new Map() : undefined;
    this.asEmitter().on?.("error", this.ignore);
  }

  /** Makes a pool for a connection URL. */
  static async open(connectionString: string, connectMs: number): Promise<TimedPool> {
    const { default: pg } = await import("pg").catch((cause) => {
      throw new GraphError("MISSING_DRIVER", 'stepgraph/postgres needs a driver. Run "npm install pg".', { cause });
    });
    // The pool's own limit would also count the time in its queue, so it is given to each connection.
    class Client extends pg.Client {
      constructor(settings?: object) {
        super({ ...settings, connectionTimeoutMillis: connectMs });
      }
    }
    const pool = new pg.Pool({ connectionString, Client, allowExitOnIdle: true, keepAlive: true });
    return new TimedPool(pool, true, connectMs);
  }

  /** Runs one statement, and gives its rows. */
  async send(text: string, given: unknown[], options: StatementOptions): Promise<Row[]> {
    const { timeoutMs, spare, prepare, getLastValue } = options;
    const getValues = () => (getLastValue ? [...given, getLastValue()] : given);
    if (!this.pg) {
      const { rows } = await this.silence.limit(this.pool.query(text, getValues()), timeoutMs, noop);
      return rows as Row[];
    }
    const pool = this.choosePool(this.pg, spare);
    const client = await this.connect(pool, timeoutMs);
    const name = prepare ? this.getName(text) : undefined;
    client.on("error", this.ignore);
    try {
      const reply = client.query({ name, text, values: getValues(), types: AS_TEXT });
      const { rows } = await this.silence.limit(reply, timeoutMs, () => client.connection?.stream?.bytesRead);
      this.replies++;
      client.off("error", this.ignore);
      client.release();
      return rows;
    } catch (error) {
      this.discard(client);
      if (name && NOT_PREPARED.includes(Object(error).code)) {
        this.names = undefined;
        return this.send(text, given, options);
      }
      // What silenced this connection has probably silenced the idle ones too, and each would cost as long to find out.
      if (error instanceof SilenceError)
        for (let idle = pool.idleCount - pool.waitingCount; idle > 0; idle--)
          pool.connect().then((other) => this.discard(other), noop);
      throw error;
    }
  }

  /** Ends the connections, except those of a pool that was passed in. */
  async close(): Promise<void> {
    if (!this.isOwned) this.asEmitter().off?.("error", this.ignore);
    const ending = Promise.all([this.spare?.end(), this.isOwned && this.pg?.end()]);
    await this.silence.limit(ending, this.connectMs, () => this.replies).catch(noop);
  }

  /** The name follows from the text, so one that another process prepared behind a pooler means the same. */
  private getName(text: string): string | undefined {
    if (this.names?.has(text) === false) this.names.set(text, `stepgraph-${hashText(text)}`);
    return this.names?.get(text);
  }

  private asEmitter(): Partial<PgPool> {
    return this.pool;
  }

  private choosePool(pool: PgPool, spare: StatementOptions["spare"]): PgPool {
    const { options, idleCount, totalCount, waitingCount } = pool;
    const isFull = waitingCount >= idleCount + options.max - totalCount;
    if (spare !== "always" && !(isFull && (spare || this.overdue > 0))) return pool;
    if (!this.spare) {
      // pg hides the password from a spread.
      const settings = { ...options, password: options.password, connectionTimeoutMillis: this.connectMs };
      this.spare = new (pool.constructor as new (settings: object) => PgPool)({ ...settings, ...SPARE_SETTINGS });
      this.spare.on("error", noop);
      // These may set a role or a search path.
      for (const listener of pool.listeners("connect")) this.spare.on("connect", listener);
    }
    return this.spare;
  }

  private connect(pool: PgPool, timeoutMs: number): Promise<PgClient> {
    const isAtHand = pool.idleCount > pool.waitingCount;
    const connecting = pool.connect();
    if (isAtHand) return connecting;
    // The queue is served in order, so more replies than there were places ahead do not bring this one nearer.
    const last = this.replies + pool.waitingCount;
    return this.silence
      .limit(connecting, timeoutMs, () => Math.min(this.replies, last))
      .catch((error) => {
        this.overdue++;
        connecting.then((late) => late.release(), noop).finally(() => this.overdue--);
        throw error;
      });
  }

  /** Closes a connection without waiting for a goodbye that may never come. */
  private discard(client: PgClient): void {
    client.on("error", this.ignore);
    client.release(true);
    client.connection?.stream?.destroy?.();
  }
}

function isPgPool(pool: Partial<PgPool>): pool is PgPool {
  return typeof pool.connect === "function" && typeof pool.idleCount === "number" && pool.options !== undefined;
}

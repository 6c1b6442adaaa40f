import { checkOption, GraphError } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import { isStorableText } from "../../durable/log/checks.js";
import { checkFormat, formatSql, type Row } from "../sql.js";

/** A `Pool` of the `pg` package, or anything with its `query`. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** Where the tables are. */
export interface PostgresOptions {
  /** The schema, which is made if it is missing. By default, the first of the connection's `search_path`. */
  readonly schema?: string | undefined;
}

/** What `pg`'s own pool has besides. */
interface Pool extends PostgresPool {
  readonly options?: { readonly max: number; readonly password?: unknown };
  readonly idleCount?: number;
  readonly totalCount?: number;
  readonly waitingCount?: number;
  on?(event: "error", listener: () => void): unknown;
  off?(event: "error", listener: () => void): unknown;
  end?(): Promise<void>;
}

/** The database's clock, in milliseconds. */
export const NOW = "(date_part('epoch', clock_timestamp()) * 1000)::bigint";
/** Any number that other programs are unlikely to lock. */
const SETUP_LOCK = 0x73_74_65_70_67_72;
const SERIALIZATION_FAILURE = "40001";

/** A pool whose tables are made on first use. No statement relies on a session, so a pooler may stand in between. */
export class Connection {
  private readonly prefix: string;
  private opening: Promise<Pool> | undefined;
  private preparing: Promise<Pool> | undefined;
  private spare: Pool | undefined;
  private closed = false;
  /** Without a listener, an idle connection that drops would end the process. The next query reports what matters. */
  private readonly ignore = (): void => {};

  constructor(
    private readonly source: string | PostgresPool,
    { schema }: PostgresOptions,
    private readonly part: string,
    private readonly tables: (named: (name: string) => string) => string,
  ) {
    const valid = typeof source === "string" ? source !== "" : typeof source?.query === "function";
    checkOption("The database", source ?? null, valid, "a connection URL, or a pg Pool");
    const named = isStorableText(schema) && schema !== "" && Buffer.byteLength(schema) < 64;
    checkOption("schema", schema, named, "a name of 1 to 63 bytes");
    this.prefix = schema === undefined ? "" : `"${schema.replaceAll('"', '""')}".`;
  }

  /** The quoted name of one of our tables or functions. */
  named(name: string): string {
    return `${this.prefix}stepgraph_${name}`;
  }

  /** Runs one statement, in a transaction of its own. */
  async query(sql: string, values: unknown[]): Promise<Row[]> {
    return rowsOf(await this.ready(), sql, values);
  }

  /** Runs a statement that may run twice, and must not wait behind a busy pool. It then also gets its own connection. */
  async queryUrgently(sql: string, values: unknown[]): Promise<Row[]> {
    const pool = await this.ready();
    const { options, idleCount = 0, totalCount = 0, waitingCount = 0 } = pool;
    if (!options || waitingCount < idleCount + options.max - totalCount) return rowsOf(pool, sql, values);
    if (!this.spare) {
      // pg hides the password from a spread.
      const settings = { ...options, password: options.password, max: 1, min: 0, allowExitOnIdle: true };
      this.spare = new (pool.constructor as new (settings: object) => Pool)(settings);
      this.spare.on?.("error", noop);
    }
    return Promise.any([rowsOf(this.spare, sql, values), rowsOf(pool, sql, values)]);
  }

  /** Ends the connections, except those of a pool that was passed in. */
  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    const pool = await this.opening?.catch(noop);
    await this.spare?.end?.();
    if (typeof this.source === "string") await pool?.end?.();
    else pool?.off?.("error", this.ignore);
  }

  private ready(): Promise<Pool> {
    if (this.closed) throw new Error("it has been closed");
    this.opening ??= this.open();
    this.preparing ??= this.opening
      .then((pool) => this.prepare(pool))
      .catch((error) => {
        this.preparing = undefined;
        throw error;
      });
    return this.preparing;
  }

  private async open(): Promise<Pool> {
    const pool: Pool = typeof this.source === "string" ? await openPool(this.source) : this.source;
    pool.on?.("error", this.ignore);
    return pool;
  }

  /** Looks before it makes anything, so that a role that may not create can use tables that are there. */
  private async prepare(pool: Pool): Promise<Pool> {
    const [format, schema] = [this.named("format"), this.prefix.slice(0, -1)];
    const [found] = await rowsOf(pool, "SELECT to_regclass($1)::text AS format, to_regnamespace($2)::text AS schema", [
      format,
      schema || null,
    ]);
    const [version] = found?.format
      ? await rowsOf(pool, `SELECT version FROM ${format} WHERE part = $1`, [this.part])
      : [];
    if (version) checkFormat(version);
    else {
      // Statements that are sent together are one transaction. The lock lets one process at a time run them.
      const makeSchema = schema && !found?.schema ? `CREATE SCHEMA IF NOT EXISTS ${schema};` : "";
      const lock = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(${SETUP_LOCK});`;
      await pool.query(lock + makeSchema + formatSql(format, this.part) + this.tables((name) => this.named(name)));
    }
    return pool;
  }
}

async function openPool(connectionString: string): Promise<Pool> {
  const { default: pg } = await import("pg").catch((cause) => {
    throw new GraphError("MISSING_DRIVER", 'stepgraph/postgres needs a driver. Run "npm install pg".', { cause });
  });
  return new pg.Pool({ connectionString, allowExitOnIdle: true, keepAlive: true, connectionTimeoutMillis: 30_000 });
}

/** A database whose default isolation is stricter than usual asks for a second try when two statements meet. */
async function rowsOf(pool: Pool, sql: string, values: unknown[]): Promise<Row[]> {
  for (let attempt = 1; ; attempt++) {
    try {
      return (await pool.query(sql, values)).rows as Row[];
    } catch (error) {
      if ((error as { code?: string }).code !== SERIALIZATION_FAILURE || attempt === 50) throw error;
    }
  }
}

import { checkOption, checkTime } from "../../core/errors.js";
import { noop } from "../../core/promise.js";
import { isStorableText } from "../../durable/log/checks.js";
import { isNetworkError } from "../../durable/log/failures.js";
import { checkCreatable, checkWritable } from "../read-only.js";
import { createFormatSql, type Row, readFormat } from "../sql.js";
import { type PostgresPool, type StatementOptions, TimedPool } from "./pool.js";
import { SilenceError } from "./silence.js";

/** Where the tables are, and how long to wait for them. */
export interface PostgresOptions {
  /** The schema, which is made if it is missing. By default, the first of the connection's `search_path`. */
  readonly schema?: string | undefined;
  /** How long the database may stay silent before a statement's connection counts as dead. Default: 5 seconds. */
  readonly timeoutMs?: number | undefined;
}

/** The keys of {@link PostgresOptions}. */
export const POSTGRES_OPTIONS = ["schema", "timeoutMs"];

/** The database's clock, in milliseconds. */
export const NOW = "(date_part('epoch', clock_timestamp()) * 1000)::bigint";
/** The same, at the moment when the statement arrived. */
export const ARRIVAL = "(date_part('epoch', statement_timestamp()) * 1000)::bigint";
/** Any number that other programs are unlikely to lock. */
const SETUP_LOCK = 0x73_74_65_70_67_72;
const TIMEOUT_MS = 5_000;
/** An upgrade may have to index every thread. */
const UPGRADE_MS = 120_000;
/** A statement gets a millisecond more for each this many characters, since nothing comes back while they are sent. */
const CHARACTERS_PER_MS = 1_000;

const SERIALIZATION_FAILURE = "40001";
const UNIQUE_VIOLATION = "23505";
/** The SQLSTATEs of a failed connection, a server that stops, starts or is full, and a conflict with another session. */
const TRANSIENT_STATE = /^(08...|57P0[1235]|53300|40001|40P01)$/;
/** Until a server has answered once, these mean that the address is wrong. */
const NO_SERVER = ["ECONNREFUSED", "ENOTFOUND", "ENOENT"];

/**
 * A pool whose tables are made on first use, and upgraded by the first write that needs it. No statement relies on a
 * session, so a pooler may stand in between.
 */
export class PostgresConnection {
  private readonly schema: string | undefined;
  private readonly timeoutMs: number;
  private opening: Promise<TimedPool> | undefined;
  private preparing: Promise<TimedPool> | undefined;
  /** The pool, once the tables are known to be there. */
  private pool: TimedPool | undefined;
  /** The database's clock less `performance.now()`, as of the latest reply that told it. It errs on the low side. */
  private clockOffset = 0;
  private isClosed = false;
  /** The statements that make the tables, for each format in turn. */
  private readonly tables: readonly string[];
  /** The format of the tables, as last seen. */
  private format = 0;
  private upgrading: Promise<void> | undefined;

  constructor(
    private readonly source: string | PostgresPool,
    { schema, timeoutMs = TIMEOUT_MS }: PostgresOptions,
    private readonly part: string,
    listTablesSql: (qualify: (name: string) => string) => readonly string[],
  ) {
    const valid = typeof source === "string" ? source !== "" : typeof source?.query === "function";
    checkOption("The database", source ?? null, valid, "a connection URL, or a pg Pool");
    const isName = isStorableText(schema) && schema !== "" && Buffer.byteLength(schema) < 64;
    checkOption("schema", schema, isName, "a name of 1 to 63 bytes");
    checkTime("timeoutMs", timeoutMs);
    this.schema = schema && `"${schema.replaceAll('"', '""')}"`;
    this.timeoutMs = timeoutMs;
    this.tables = listTablesSql((name) => this.qualify(name));
  }

  /** The quoted name of one of our tables or functions. */
  qualify(name: string): string {
    return `${this.schema ? `${this.schema}.` : ""}stepgraph_${name}`;
  }

  /** Runs one statement, in a transaction of its own. It must select text only. `timeoutMs` can only lower the limit. */
  async query(sql: string, values: unknown[], options?: Partial<StatementOptions>): Promise<Row[]> {
    if (this.isClosed) throw new Error("it has been closed. Call close() only after the last use");
    const pool = this.pool ?? (await this.prepareOnce());
    const timeoutMs = this.getTimeout(values, options?.timeoutMs);
    for (let attempt = 1; ; attempt++) {
      try {
        return await pool.send(sql, values, { ...options, timeoutMs });
      } catch (error) {
        // A database whose default isolation is stricter than usual asks for a second try when two statements meet.
        if (Object(error).code !== SERIALIZATION_FAILURE || attempt === 50) throw error;
      }
    }
  }

  /**
   * Runs an `INSERT`, `UPDATE` or `DELETE` that no lease fences, and tells whether it changed a row. A statement that was
   * given up may still arrive when a partition heals, and would undo the writes since. So it must hold the condition
   * `isInTime`, which is false from the moment at which it is given up.
   */
  async write(createSql: (isInTime: string) => string, values: unknown[]): Promise<boolean> {
    checkWritable();
    const sql = `WITH written AS (${createSql(`${ARRIVAL} < $${values.length + 1}`)} RETURNING 1)
      SELECT ${ARRIVAL}::text AS now, count(*)::text FROM written`;
    let deadline = 0;
    const getLastValue = (): number => {
      deadline = Math.floor(performance.now() + this.clockOffset + this.getTimeout(values));
      return deadline;
    };
    // One that is late and yet answered has done nothing. A clock has jumped, or the process was blocked.
    for (let attempt = 0; attempt < 3; attempt++) {
      const [row] = await this.query(sql, values, { getLastValue, prepare: true });
      this.clockOffset = Number(row?.now) - performance.now();
      if (Number(row?.now) < deadline) return row?.count !== "0";
    }
    throw new SilenceError(this.timeoutMs);
  }

  /** Whether the tables are of the latest format. Those of an earlier one can be read. */
  async isCurrent(): Promise<boolean> {
    const pool = this.pool ?? (await this.prepareOnce());
    if (this.format < this.tables.length) await this.readFormat(pool);
    return this.format === this.tables.length;
  }

  /** Gives something to wait for, unless the tables are known to be of the latest format. */
  upgrade(): Promise<void> | undefined {
    checkWritable();
    if (this.format === this.tables.length) return undefined;
    const work = async (): Promise<void> => {
      if (!(await this.isCurrent()) && this.pool) await this.makeTables(this.pool, "", UPGRADE_MS);
    };
    this.upgrading ??= work().finally(() => {
      this.upgrading = undefined;
    });
    return this.upgrading;
  }

  /** Whether another try, on a new connection, may go better. */
  isTransient(error: unknown): boolean {
    const { code, severity } = Object(error);
    if (severity) return TRANSIENT_STATE.test(code);
    return NO_SERVER.includes(code) ? this.pool !== undefined : isNetworkError(error);
  }

  /** Ends the connections, except those of a pool that was passed in. */
  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    await (await this.opening?.catch(noop))?.close();
  }

  private getTimeout(values: unknown[], atMostMs = Infinity): number {
    return Math.min(atMostMs, this.timeoutMs) + countCharacters(values) / CHARACTERS_PER_MS;
  }

  private prepareOnce(): Promise<TimedPool> {
    const { source, timeoutMs } = this;
    this.opening ??=
      typeof source === "string"
        ? TimedPool.open(source, timeoutMs)
        : Promise.resolve(new TimedPool(source, false, timeoutMs));
    this.preparing ??= this.opening
      .then((pool) =>
        this.prepare(pool).catch((error) => {
          // The session had cached that the schema was missing, and another has made it since.
          if (error?.code === UNIQUE_VIOLATION) return this.prepare(pool);
          throw error;
        }),
      )
      .finally(() => {
        this.preparing = undefined;
      });
    return this.preparing;
  }

  /** Looks before it makes anything, so that a role that may not create, or a replica, can use tables that are there. */
  private async prepare(pool: TimedPool): Promise<TimedPool> {
    const send = (sql: string, ...values: unknown[]) => pool.send(sql, values, { timeoutMs: this.timeoutMs });
    const { schema } = this;
    // A bare name would also find the tables of a later schema in the search path.
    const [found] = await send(
      `SELECT to_regclass(coalesce($1, quote_ident(current_schema())) || '.stepgraph_format')::text AS format,
        to_regnamespace($1)::text AS schema, current_setting('server_encoding') AS encoding, ${ARRIVAL}::text AS now`,
      schema,
    );
    if (found?.encoding !== "UTF8")
      throw new Error(`the database's encoding is ${found?.encoding}. Use one that was created with ENCODING 'UTF8'`);
    this.clockOffset = Number(found.now) - performance.now();
    if (found.format) await this.readFormat(pool);
    const makeSchema = schema && !found.schema ? `CREATE SCHEMA IF NOT EXISTS ${schema};` : "";
    if (this.format === 0) await this.makeTables(pool, makeSchema, this.timeoutMs);
    this.pool = pool;
    return pool;
  }

  private async readFormat(pool: TimedPool): Promise<void> {
    const sql = `SELECT version::text FROM ${this.qualify("format")} WHERE part = $1`;
    const [row] = await pool.send(sql, [this.part], { timeoutMs: this.timeoutMs });
    this.format = readFormat(row, this.tables.length);
  }

  /**
   * Statements that are sent together are one transaction. The lock lets one process at a time run them, and one that
   * comes second does nothing, since its statements would lock tables that are in use by then.
   */
  private async makeTables(pool: TimedPool, before: string, timeoutMs: number): Promise<void> {
    checkCreatable();
    const { part, tables } = this;
    const format = this.qualify("format");
    const lock = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(${SETUP_LOCK});`;
    const steps = tables.map(
      (sql, index) =>
        `IF NOT EXISTS (SELECT FROM ${format} WHERE part = '${part}' AND version > ${index}) THEN ${sql} END IF;`,
    );
    const body = `BEGIN ${createFormatSql(format, part, 0)} ${steps.join("")} ${createFormatSql(format, part, tables.length)} END`;
    await pool.send(`${lock}${before} DO ${quoteLiteral(body)}`, [], { timeoutMs });
    this.format = tables.length;
  }
}

/** Dollar quotes would not do, since a schema's name may hold any. */
export function quoteLiteral(text: string): string {
  return `E'${text.replace(/['\\]/g, "$&$&")}'`;
}

/** The number of characters in a statement's values. */
function countCharacters(value: unknown): number {
  if (Array.isArray(value)) return value.reduce<number>((sum, part) => sum + countCharacters(part), 0);
  return typeof value === "string" ? value.length : 0;
}

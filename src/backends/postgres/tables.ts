import { NOW } from "./connection.js";

/** Lets this one transaction commit without waiting for the disk. A later commit that waits covers it too. */
const NO_WAIT = "set_config('synchronous_commit', 'off', true)";

/**
 * The statements that make a checkpointer's tables. The two writes of every run are functions: PostgreSQL then keeps
 * their plans also behind a pooler that cannot prepare statements.
 */
export function createThreadTablesSql(qualify: (name: string) => string): string {
  const [threads, records] = [qualify("threads"), qualify("records")];
  const acquire = `BEGIN
    RETURN QUERY INSERT INTO ${threads} AS thread (id, owner, expires_at) VALUES (_id, _owner, ${NOW} + _ms)
    ON CONFLICT (id) DO UPDATE SET owner = _owner, expires_at = ${NOW} + _ms WHERE thread.expires_at <= ${NOW}
    RETURNING thread.*;
    PERFORM ${NO_WAIT};
  END`;
  // The fence includes `seq`, because a database that crashed may have lost the run's last commits.
  const append = `DECLARE _thread bigint; BEGIN
    UPDATE ${threads} SET
      seq = _seq + coalesce(cardinality(_more), 0),
      status = _status,
      writer = _owner,
      owner = CASE WHEN NOT _release THEN owner END,
      expires_at = CASE WHEN _release THEN 0 ELSE expires_at END,
      created_at = coalesce(created_at, ${NOW}),
      updated_at = CASE WHEN _release OR writer <> _owner THEN ${NOW} ELSE updated_at END,
      metadata = coalesce(metadata || _metadata, metadata)
    WHERE id = _id AND owner = _owner AND seq = _seq - 1 RETURNING number INTO _thread;
    IF NOT FOUND THEN RETURN NULL; END IF;
    INSERT INTO ${records} VALUES (_thread, _seq, _text);
    IF _more IS NOT NULL THEN
      INSERT INTO ${records} SELECT _thread, _seq + n, text FROM unnest(_more) WITH ORDINALITY AS added (text, n);
    END IF;
    IF NOT _release THEN PERFORM ${NO_WAIT}; END IF;
    RETURN true;
  END`;
  // A step changes no indexed column of its thread, and the page has room, so that its update touches no index.
  // `enable_seqscan` is off so that a plan which was kept while the table was small stays good as it grows.
  return `
    CREATE TABLE IF NOT EXISTS ${threads} (
      id text COLLATE "C" PRIMARY KEY,
      number bigint GENERATED ALWAYS AS IDENTITY,
      status text,
      seq bigint NOT NULL DEFAULT 0,
      writer text NOT NULL DEFAULT '',
      owner text,
      expires_at bigint NOT NULL DEFAULT 0,
      created_at bigint,
      updated_at bigint,
      metadata jsonb NOT NULL DEFAULT '{}'
    ) WITH (fillfactor = 70);
    CREATE INDEX IF NOT EXISTS stepgraph_threads_by_status ON ${threads} (status, id);
    CREATE INDEX IF NOT EXISTS stepgraph_threads_by_created ON ${threads} (created_at, id);
    CREATE INDEX IF NOT EXISTS stepgraph_threads_by_updated ON ${threads} (updated_at, id);
    CREATE INDEX IF NOT EXISTS stepgraph_threads_by_metadata ON ${threads} USING gin (metadata jsonb_path_ops)
      WITH (gin_pending_list_limit = 256);
    CREATE TABLE IF NOT EXISTS ${records} (thread bigint, seq bigint, text text NOT NULL, PRIMARY KEY (thread, seq));
    CREATE OR REPLACE FUNCTION ${qualify("acquire")}(_id text, _owner text, _ms bigint)
      RETURNS SETOF ${threads} LANGUAGE plpgsql AS ${quoteLiteral(acquire)};
    CREATE OR REPLACE FUNCTION ${qualify("append")}(
      _id text, _owner text, _seq bigint, _text text, _more text[], _status text, _metadata jsonb, _release boolean
    ) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS ${quoteLiteral(append)};`;
}

/** Dollar quotes would not do, since a schema's name may hold any. */
function quoteLiteral(text: string): string {
  return `E'${text.replace(/['\\]/g, "$&$&")}'`;
}

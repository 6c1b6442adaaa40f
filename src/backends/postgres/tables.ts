import { NOW, quoteLiteral } from "./connection.js";

/** Gives the quoted name of one of our tables or functions. */
type Qualify = (name: string) => string;

/** Lets this one transaction commit without waiting for the disk. A later commit that waits covers it too. */
export const NO_WAIT = "set_config('synchronous_commit', 'off', true)";

/**
 * The statements that make a checkpointer's tables, for each format in turn. What runs often is a function: PostgreSQL
 * then keeps its plans also behind a pooler that cannot prepare statements.
 */
export function listThreadTablesSql(qualify: Qualify): string[] {
  return [createLogTables(qualify), createQueueTables(qualify) + createQueueFunctions(qualify) + createWrites(qualify)];
}

/** A step changes no indexed column of its thread, and the page has room, so that its update touches no index. */
function createLogTables(qualify: Qualify): string {
  const [threads, records] = [qualify("threads"), qualify("records")];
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
    CREATE TABLE IF NOT EXISTS ${records} (thread bigint, seq bigint, text text NOT NULL, PRIMARY KEY (thread, seq));`;
}

function createQueueTables(qualify: Qualify): string {
  const [threads, messages] = [qualify("threads"), qualify("messages")];
  return `
    ALTER TABLE ${threads}
      ADD graph text,
      ADD due_at bigint,
      ADD awaits jsonb,
      ADD backlog bigint NOT NULL DEFAULT 0;
    CREATE INDEX IF NOT EXISTS stepgraph_threads_by_due ON ${threads} (graph, due_at) WHERE due_at IS NOT NULL;
    CREATE TABLE IF NOT EXISTS ${messages} (
      id text COLLATE "C" PRIMARY KEY,
      thread_id text COLLATE "C" NOT NULL,
      number bigint GENERATED ALWAYS AS IDENTITY,
      name text NOT NULL,
      graph text,
      at bigint NOT NULL,
      state text NOT NULL DEFAULT 'queued',
      weight bigint NOT NULL,
      text text NOT NULL,
      note text NOT NULL,
      outcome text NOT NULL DEFAULT ''
    );
    CREATE INDEX IF NOT EXISTS stepgraph_messages_by_thread ON ${messages} (thread_id, number);
    CREATE INDEX IF NOT EXISTS stepgraph_messages_queued ON ${messages} (thread_id, at, number) WHERE state = 'queued';`;
}

/**
 * Whatever changes a thread's messages first locks that thread's row. So of a message and a pause that meet, the later
 * one sees the other, and the thread is due.
 */
function createQueueFunctions(qualify: Qualify): string {
  const [threads, messages] = [qualify("threads"), qualify("messages")];
  const next = `BEGIN
    RETURN QUERY SELECT * FROM ${messages} WHERE thread_id = _id AND state = 'queued'
      AND coalesce(_awaits ? name, graph IS NOT NULL) ORDER BY at, number LIMIT 1;
  END`;
  const mail = `BEGIN
    RETURN QUERY SELECT * FROM ${messages} WHERE thread_id = _id AND number > _after AND state = 'queued' AND graph IS NULL;
  END`;
  const isSooner = "coalesce(thread.awaits ? _name, _graph IS NOT NULL) AND (_at >= thread.due_at) IS NOT TRUE";
  const isKnown = `EXISTS (SELECT FROM ${messages} WHERE id = _id)`;
  const post = `BEGIN
    IF ${isKnown} THEN RETURN 'repeated'; END IF;
    _at := coalesce(_at, ${NOW} + _delay);
    INSERT INTO ${threads} AS thread (id, backlog, graph, due_at)
    SELECT _thread, _weight, _graph, CASE WHEN _graph IS NOT NULL THEN _at END WHERE _weight <= _max
    ON CONFLICT (id) DO UPDATE SET
      backlog = thread.backlog + _weight,
      graph = CASE WHEN ${isSooner} THEN coalesce(_graph, thread.graph) ELSE thread.graph END,
      due_at = CASE WHEN ${isSooner} THEN _at ELSE thread.due_at END
    WHERE thread.backlog + _weight <= _max;
    IF NOT FOUND THEN RETURN CASE WHEN ${isKnown} THEN 'repeated' ELSE 'full' END; END IF;
    INSERT INTO ${messages} (id, thread_id, name, graph, at, weight, text, note)
    VALUES (_id, _thread, _name, _graph, _at, _weight, _text, _note) ON CONFLICT DO NOTHING;
    IF FOUND THEN RETURN 'stored'; END IF;
    UPDATE ${threads} SET backlog = backlog - _weight WHERE id = _thread;
    RETURN 'repeated';
  END`;
  // Gives the weight that has left the backlog, or NULL if a message to be taken is not queued. A message is looked up by
  // its id alone: with its state too, a plan that was made while none was queued would read all that are.
  const change = `DECLARE _change jsonb; _freed bigint := 0; BEGIN
    FOR _change IN SELECT jsonb_array_elements(_changes) LOOP
      CONTINUE WHEN _change->'takes' IS DISTINCT FROM 'true';
      IF (SELECT state FROM ${messages} WHERE id = _change->>'id') IS DISTINCT FROM 'queued' THEN RETURN NULL; END IF;
    END LOOP;
    FOR _change IN SELECT jsonb_array_elements(_changes) LOOP
      _freed := _freed + coalesce((SELECT weight * (state = 'queued')::int FROM ${messages} WHERE id = _change->>'id'), 0);
      IF _change ? 'state' THEN
        UPDATE ${messages} SET state = _change->>'state', outcome = coalesce(_change->>'outcome', ''), text = ''
        WHERE id = _change->>'id';
      ELSE DELETE FROM ${messages} WHERE id = _change->>'id';
      END IF;
    END LOOP;
    RETURN _freed;
  END`;
  const withdraw = `DECLARE _thread text; _freed bigint; BEGIN
    SELECT id INTO _thread FROM ${threads} WHERE id = (SELECT thread_id FROM ${messages} WHERE id = _change->>'id') FOR UPDATE;
    _freed := ${qualify("change")}(jsonb_build_array(_change || '{"takes": true}'));
    UPDATE ${threads} SET backlog = backlog - _freed WHERE id = _thread AND _freed IS NOT NULL;
  END`;
  const advance = `BEGIN
    UPDATE ${threads} AS thread SET due_at = message.at, graph = coalesce(message.graph, thread.graph)
    FROM ${qualify("next")}(_id, _awaits) AS message WHERE thread.id = _id AND (message.at >= due_at) IS NOT TRUE;
  END`;
  const due = `BEGIN
    RETURN QUERY SELECT thread.* FROM unnest(_graphs) AS wanted, LATERAL (
      SELECT * FROM ${threads} WHERE graph = wanted AND due_at <= _now + _within AND expires_at <= _now
      ORDER BY due_at LIMIT _limit
    ) AS thread ORDER BY thread.due_at LIMIT _limit;
  END`;
  const postArgs = `_thread text, _id text, _name text, _graph text, _at bigint, _delay bigint, _text text, _note text,
    _weight bigint, _max bigint`;
  return [
    createFunction(`${qualify("next")}(_id text, _awaits jsonb)`, `SETOF ${messages}`, next),
    createFunction(`${qualify("mail")}(_id text, _after bigint)`, `SETOF ${messages}`, mail),
    createFunction(`${qualify("post")}(${postArgs})`, "text", post),
    createFunction(`${qualify("change")}(_changes jsonb)`, "bigint", change),
    createFunction(`${qualify("withdraw")}(_change jsonb)`, "void", withdraw),
    createFunction(`${qualify("advance")}(_id text, _awaits jsonb)`, "void", advance),
    createFunction(
      `${qualify("due")}(_graphs text[], _now bigint, _within bigint, _limit bigint)`,
      `SETOF ${threads}`,
      due,
    ),
  ].join("");
}

/** The writes under a lease. */
function createWrites(qualify: Qualify): string {
  const [threads, records] = [qualify("threads"), qualify("records")];
  const acquire = `BEGIN
    RETURN QUERY INSERT INTO ${threads} AS thread (id, owner, expires_at) VALUES (_id, _owner, ${NOW} + _ms)
    ON CONFLICT (id) DO UPDATE SET owner = _owner, expires_at = ${NOW} + _ms WHERE thread.expires_at <= ${NOW}
    RETURNING thread.*;
    PERFORM ${NO_WAIT};
  END`;
  const changeMessages = (fence: string): string => `IF _changes IS NOT NULL THEN
      PERFORM FROM ${threads} WHERE ${fence} FOR UPDATE;
      IF NOT FOUND THEN RETURN NULL; END IF;
      _freed := ${qualify("change")}(_changes);
      IF _freed IS NULL THEN RETURN NULL; END IF;
    END IF;`;
  const queueColumns = `backlog = backlog - _freed,
      graph = CASE WHEN _wake IS NULL THEN graph ELSE _wake->>'graph' END,
      due_at = CASE WHEN _wake IS NULL THEN due_at ELSE (_wake->>'at')::bigint END,
      awaits = CASE WHEN _wake IS NULL THEN awaits ELSE _wake->'awaits' END`;
  const advance = `IF _wake IS NOT NULL AND _backlog > 0 THEN PERFORM ${qualify("advance")}(_id, _wake->'awaits'); END IF;`;
  // The fence includes `seq`, because a database that crashed may have lost the run's last commits.
  const fence = "id = _id AND owner = _owner AND seq = _seq - 1";
  const append = `DECLARE _thread bigint; _backlog bigint; _freed bigint := 0; BEGIN
    ${changeMessages(fence)}
    UPDATE ${threads} SET
      seq = _seq + coalesce(cardinality(_more), 0),
      status = _status,
      writer = _owner,
      owner = CASE WHEN NOT _release THEN owner END,
      expires_at = CASE WHEN _release THEN 0 ELSE expires_at END,
      created_at = coalesce(created_at, ${NOW}),
      updated_at = CASE WHEN _release OR writer <> _owner THEN ${NOW} ELSE updated_at END,
      metadata = coalesce(metadata || _metadata, metadata),
      ${queueColumns}
    WHERE ${fence} RETURNING number, backlog INTO _thread, _backlog;
    IF NOT FOUND THEN RETURN NULL; END IF;
    INSERT INTO ${records} VALUES (_thread, _seq, _text);
    IF _more IS NOT NULL THEN
      INSERT INTO ${records} SELECT _thread, _seq + n, text FROM unnest(_more) WITH ORDINALITY AS added (text, n);
    END IF;
    ${advance}
    RETURN true;
  END`;
  const release = `DECLARE _backlog bigint; _freed bigint := 0; BEGIN
    ${changeMessages("id = _id AND owner = _owner")}
    UPDATE ${threads} SET owner = NULL, expires_at = 0, ${queueColumns}
    WHERE id = _id AND owner = _owner RETURNING backlog INTO _backlog;
    IF NOT FOUND THEN RETURN NULL; END IF;
    DELETE FROM ${threads} WHERE id = _id AND status IS NULL AND backlog = 0;
    ${advance}
    RETURN true;
  END`;
  const remove = `DECLARE _thread bigint; BEGIN
    DELETE FROM ${threads} WHERE id = _id AND owner = _owner RETURNING number INTO _thread;
    IF NOT FOUND THEN RETURN false; END IF;
    DELETE FROM ${records} WHERE thread = _thread;
    DELETE FROM ${qualify("messages")} WHERE thread_id = _id;
    RETURN true;
  END`;
  const appendArgs = `_id text, _owner text, _seq bigint, _text text, _more text[], _status text, _metadata jsonb,
    _release boolean, _wake jsonb, _changes jsonb`;
  return [
    createFunction(`${qualify("acquire")}(_id text, _owner text, _ms bigint)`, `SETOF ${threads}`, acquire),
    createFunction(`${qualify("append")}(${appendArgs})`, "boolean", append),
    createFunction(`${qualify("release")}(_id text, _owner text, _wake jsonb, _changes jsonb)`, "boolean", release),
    createFunction(`${qualify("remove")}(_id text, _owner text)`, "boolean", remove),
  ].join("");
}

/** `enable_seqscan` is off so that a plan which was kept while a table was small stays good as it grows. */
function createFunction(signature: string, result: string, body: string): string {
  return `CREATE OR REPLACE FUNCTION ${signature} RETURNS ${result} LANGUAGE plpgsql SET enable_seqscan = off
    AS ${quoteLiteral(body)};`;
}

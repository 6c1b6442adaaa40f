// A record's key is its thread's number and its own, in one integer. So a step writes one page, of one B-tree.
const LOG_TABLES = `
  CREATE TABLE IF NOT EXISTS stepgraph_threads (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    status TEXT,
    seq INTEGER NOT NULL DEFAULT 0,
    writer TEXT NOT NULL DEFAULT '',
    owner TEXT,
    expires_at INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER,
    updated_at INTEGER,
    metadata TEXT NOT NULL DEFAULT '{}'
  );
  CREATE INDEX IF NOT EXISTS stepgraph_threads_by_status ON stepgraph_threads (status, id);
  CREATE INDEX IF NOT EXISTS stepgraph_threads_by_created ON stepgraph_threads (created_at, id);
  CREATE INDEX IF NOT EXISTS stepgraph_threads_by_updated ON stepgraph_threads (updated_at, id);
  CREATE TABLE IF NOT EXISTS stepgraph_tags (tag TEXT NOT NULL, thread INTEGER NOT NULL, PRIMARY KEY (tag, thread)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS stepgraph_records (key INTEGER PRIMARY KEY, text TEXT NOT NULL);`;

const QUEUE_TABLES = `
  ALTER TABLE stepgraph_threads ADD graph TEXT;
  ALTER TABLE stepgraph_threads ADD due_at INTEGER;
  ALTER TABLE stepgraph_threads ADD awaits TEXT;
  ALTER TABLE stepgraph_threads ADD backlog INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX stepgraph_threads_by_due ON stepgraph_threads (graph, due_at) WHERE due_at IS NOT NULL;
  CREATE TABLE stepgraph_messages (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    thread_id TEXT NOT NULL,
    name TEXT NOT NULL,
    graph TEXT,
    at INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    weight INTEGER NOT NULL,
    note TEXT NOT NULL,
    outcome TEXT NOT NULL DEFAULT '',
    text TEXT NOT NULL
  );
  CREATE INDEX stepgraph_messages_by_thread ON stepgraph_messages (thread_id);
  CREATE INDEX stepgraph_messages_queued ON stepgraph_messages (thread_id, at) WHERE state = 'queued';`;

/** The statements that make a checkpointer's tables, for each format in turn. */
export const THREAD_TABLES = [LOG_TABLES, QUEUE_TABLES];

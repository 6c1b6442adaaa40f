const runSuite = require("./suite.cjs");

/** Runs the suite on PostgreSQL, in a schema of its own. */
module.exports = async function runOnPostgres(library, { PostgresCheckpointer }, { DATABASE_URL, CUT_URL }) {
  const checkpointer = new PostgresCheckpointer(DATABASE_URL, { schema: crypto.randomUUID() });
  return runSuite(library, () => checkpointer, CUT_URL).finally(() => checkpointer.close());
};

// The file that the command is given. Its last line of output says what the process has used.
import { PostgresCheckpointer } from "stepgraph/postgres";
import { SqliteCheckpointer } from "stepgraph/sqlite";
import { createNewOrders } from "./orders.js";

const { DATABASE = "", STRANDED } = process.env;
const checkpointer = DATABASE.startsWith("postgres")
  ? new PostgresCheckpointer(DATABASE)
  : new SqliteCheckpointer(DATABASE);
export const orders = createNewOrders(checkpointer, STRANDED !== "all");

process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())));

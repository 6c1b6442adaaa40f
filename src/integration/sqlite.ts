// The SQLite driver that the library would use itself. It has a file of its own because it needs Node.
export { hasDriver, openFile } from "../backends/sqlite/driver.js";

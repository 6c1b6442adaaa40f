import { join } from "node:path";

// Its packages are those of test/hosts.
export default { turbopack: { root: join(import.meta.dirname, "../../..") } };

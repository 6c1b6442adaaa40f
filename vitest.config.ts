import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^stepgraph$/, replacement: here("src/index.ts") },
      { find: /^stepgraph\/codegen$/, replacement: here("codegen/index.ts") },
      { find: /^stepgraph\/(sqlite|postgres)$/, replacement: `${here("src/backends")}/$1/index.ts` },
      { find: /^stepgraph\/(\w+)$/, replacement: `${here("src")}/$1/index.ts` },
    ],
  },
  // Many tests wait for other processes, so even two cores can keep three files busy.
  test: {
    include: ["test/**/*.test.ts"],
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 30_000,
    hookTimeout: 120_000,
  },
});

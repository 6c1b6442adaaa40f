import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Tests that need no build, no server and no browser. */
const QUICK = [
  "test/{channels,engine,exactness,functional,graph,otel,store}/**/*.test.ts",
  "test/ai/{agent,answers,approval-edits,chat,compose,extend,options,messages,tool-output}.test.ts",
  "test/durable/{change-tracker,model,values}.test.ts",
];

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
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 30_000,
    hookTimeout: 120_000,
    projects: [
      // Loading the library once for each file would take longer than most of these tests.
      { extends: true, test: { name: "quick", include: QUICK, isolate: false } },
      { extends: true, test: { name: "slow", include: ["test/**/*.test.ts"], exclude: [...QUICK, "**/node_modules"] } },
    ],
  },
});

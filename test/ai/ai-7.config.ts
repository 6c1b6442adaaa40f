import { mergeConfig } from "vitest/config";
import base from "../../vitest.config.js";

export default mergeConfig(base, {
  resolve: {
    alias: [
      { find: /^ai(\/test)?$/, replacement: "ai-7$1" },
      { find: /^@ai-sdk\/(anthropic|google|mcp|openai)$/, replacement: "ai-7-$1" },
    ],
  },
  test: { env: { AI_VERSION: "7" }, isolate: false, maxWorkers: 1 },
});

// What the suite uses, by `import`.
export { jsonSchema, tool } from "ai";
export * from "stepgraph";
export * from "stepgraph/ai";
export * from "stepgraph/runner";
export * from "stepgraph/server";
export * from "stepgraph/sqlite";

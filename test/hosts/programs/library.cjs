// What the suite uses, by `require`.
const { jsonSchema, tool } = require("ai");

module.exports = {
  jsonSchema,
  tool,
  ...require("stepgraph"),
  ...require("stepgraph/ai"),
  ...require("stepgraph/runner"),
  ...require("stepgraph/server"),
  ...require("stepgraph/sqlite"),
};

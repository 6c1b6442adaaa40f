export { toDot } from "../src/drawing/dot.js";
export { toMermaid } from "../src/drawing/mermaid.js";
export { type SvgOptions, toSvg } from "../src/drawing/svg.js";
export { type CheckResult, check } from "./check.js";
export { type CodegenOptions, type CodegenResult, codegen } from "./codegen.js";
export {
  type DescribedGraph,
  type DescribeOptions,
  type DrawOptions,
  describeFile,
  draw,
  type Format,
} from "./draw.js";
export { formatProblem, type Place, type Problem, type ProblemCode } from "./problem.js";
export type { ProjectOptions } from "./project/config.js";
export {
  type WatchCallbacks,
  type WatchCheckOptions,
  type Watcher,
  type WatchOptions,
  watch,
  watchCheck,
} from "./watch.js";
export type { Change } from "./write/changes.js";
export type { FoundGraph } from "./write/plan.js";

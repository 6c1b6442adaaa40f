// Runs one job once, and prints by how many megabytes that raised the process's peak memory.
import { ALL_JOBS } from "./shapes.js";

const [name = "", size] = process.argv.slice(2);
const before = process.resourceUsage().maxRSS;
await (await ALL_JOBS[name]![1](Number(size)))();
console.log(String((process.resourceUsage().maxRSS - before) / 1000));

// Runs one job once, and prints by how many megabytes that raised the process's peak memory.
import { JOBS } from "./jobs.js";

const [name = "", size] = process.argv.slice(2);
const before = process.resourceUsage().maxRSS;
await (await JOBS[name]![1](Number(size)))();
console.log(String((process.resourceUsage().maxRSS - before) / 1000));

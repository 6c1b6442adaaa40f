import { parentPort, workerData } from "node:worker_threads";
import { describeFile } from "../../../codegen/draw.js";

// A thread that describes a file's graphs from their source, since the compiler would hold up every run meanwhile.

const { description, others } = describeFile(workerData);
parentPort?.postMessage([description, ...others.map((graph) => describeFile(workerData, { graph }).description)]);

import { parentPort, workerData } from "node:worker_threads";
import { readSource } from "./source.js";

// A thread that reads a file's graphs from their source, since the compiler would hold up every run meanwhile.

parentPort?.postMessage(readSource(workerData.file, workerData.paths));

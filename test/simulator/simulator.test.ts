import "./clock.js";
import { test } from "vitest";
import { generate } from "./generate.js";
import { checkDeterminism, search } from "./search.js";
import { simulate } from "./simulate.js";

test("disturbed runs repeat nothing, skip nothing, and end as undisturbed ones do", { timeout: 0 }, () =>
  search({ generate, simulate }, 100),
);

test("a seed decides all that happens", () => checkDeterminism({ generate, simulate }));

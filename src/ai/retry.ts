import { isTransient, type RetryPolicy } from "../index.js";

/** The AI SDK's errors that come from how it was called, or say that it has done its own retries. */
const FINAL =
  /^AI_(Load|Unsupported|NoSuch(Model|Provider)|Invalid(Argument|Prompt|MessageRole|DataContent)|MissingTool|Retry)/;

/** The default retry policy, less the errors of a wrong set-up, such as a missing API key. */
export const modelRetry: RetryPolicy = {
  retryOn: (error) => isTransient(error) && !FINAL.test(String(Object(error).name)),
};

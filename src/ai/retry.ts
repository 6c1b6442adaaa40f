import { isTransient, type RetryPolicy } from "../index.js";

/** The AI SDK's errors that come from how it was called, or say that it has done its own retries. */
const FINAL =
  /^AI_(Load|Unsupported|NoSuch(Model|Provider)|Invalid(Argument|Prompt|MessageRole|DataContent)|MissingTool|Retry)/;

/**
 * The default retry policy, with all that the AI SDK would try again, such as a 409, and less the errors of a wrong
 * set-up, such as a missing API key.
 */
export const modelRetry: RetryPolicy = {
  retryOn(error) {
    const { isRetryable, name } = Object(error);
    return isRetryable === true || (isTransient(error) && !FINAL.test(String(name)));
  },
};

/** Runs a user's JavaScript, and words its errors with their own line numbers. */

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;
const NAME = "glab-snippet.js";
const LINES_ADDED = 2; // by the function's heading

/** Runs `code` as the body of an async function that can see the names in `scope`. */
export async function runSnippet(code: string, scope: Record<string, unknown>): Promise<unknown> {
  try {
    // The block lets the code declare a `scene` or a `camera` of its own.
    const body = `"use strict"; {${code}\n}\n//# sourceURL=${NAME}`;
    return await new AsyncFunction(...Object.keys(scope), body)(...Object.values(scope));
  } catch (error) {
    throw blamed(error, code);
  }
}

/** `update`, which the code returned, with the same wording for its errors. */
export function guarded(update: unknown, code: string): ((time: number) => void) | undefined {
  if (typeof update !== "function") return undefined;
  return (time) => {
    try {
      update(time);
    } catch (error) {
      throw blamed(error, code);
    }
  };
}

function blamed(error: unknown, code: string): Error {
  const found = (error as Error)?.stack?.match(new RegExp(`${NAME}:(\\d+)`));
  const line = found && Number(found[1]) - LINES_ADDED;
  const place = line ? `, line ${line}` : "";
  const quote = line ? `\n    ${code.split("\n")[line - 1]?.trim()}` : "";
  const reason = error instanceof Event ? "a file could not be loaded" : error;
  return new Error(`in your JavaScript${place}: ${reason}${quote}`);
}

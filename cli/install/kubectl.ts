import { execFile } from "node:child_process";

/** Returns what kubectl printed, or fails with its complaint. */
export function runKubectl(kubectl: string, args: string[], input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(kubectl, args, { maxBuffer: 64 * 1024 * 1024 }, (cause, stdout, stderr) => {
      if (cause)
        reject(new Error(`kubectl ${args.join(" ")} failed: ${stderr.trim() || cause.message}`, { cause }));
      else resolve(stdout);
    });
    // kubectl may exit without reading its input. Its exit code says whether that is a failure.
    child.stdin?.on("error", () => {}).end(input);
  });
}

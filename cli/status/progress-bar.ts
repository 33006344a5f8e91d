import { clearLine, cursorTo } from "node:readline";
import { printable } from "../../functions/platform/printable.ts";
import { remark } from "../output.ts";

const WIDTH = 20;

/** On standard error. A terminal gets one line that is redrawn, and a log gets a line for each change. */
export class ProgressBar {
  #shown = "";

  show(done: number, total: number, caption: string): void {
    const filled = total === 0 ? 0 : Math.floor((WIDTH * done) / total);
    const line = `[${"#".repeat(filled).padEnd(WIDTH, "-")}] ${done}/${total} Pods  ${caption}`;
    const { stderr } = process;
    if (stderr.isTTY) {
      this.clear();
      // A line that wraps cannot be redrawn.
      stderr.write(printable(line).slice(0, (stderr.columns || 80) - 1));
    } else if (line !== this.#shown) remark(line);
    this.#shown = line;
  }

  clear(): void {
    if (!process.stderr.isTTY) return;
    cursorTo(process.stderr, 0);
    clearLine(process.stderr, 0);
  }
}

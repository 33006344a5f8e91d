import { styleText } from "node:util";
import { printable } from "../../functions/platform/printable.ts";
import type { PodView } from "./webapp.ts";

type Style = "bold" | "dim" | "green" | "red" | "yellow" | "cyan";

const STATUS_STYLES: Record<string, Style> = { Ready: "green", Crashing: "red", Starting: "yellow" };
const INDENT = 12;

function paint(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

function elapsed(): string {
  return paint("dim", `${process.uptime().toFixed(1)}s`.padStart(8));
}

function paintStatus(status: string): string {
  return paint(STATUS_STYLES[status] ?? "dim", status.padEnd(11));
}

export function heading(text: string): void {
  console.log(`\n${paint("bold", text)}`);
}

export function say(text: string): void {
  console.log(`  ${text}`);
}

export function showPodChange(name: string, status: string): void {
  console.log(`${elapsed()}  ${paintStatus(status)} ${paint("dim", name)}`);
}

export function showEvent(type: string, reason: string, note: string): void {
  console.log(`${elapsed()}  ${paint(type === "Warning" ? "red" : "cyan", `${type} Event ${reason}`)}`);
  const width = Math.max(40, Math.min(process.stdout.columns || 100, 100) - INDENT);
  const lines = printable(note).match(new RegExp(String.raw`\S.{0,${width - 1}}(?=\s|$)|\S+`, "g")) ?? [];
  for (const line of lines) console.log(" ".repeat(INDENT) + line);
}

export function showPods(pods: PodView[]): void {
  const width = Math.max(3, ...pods.map(({ name }) => name.length));
  console.log();
  say(paint("dim", `${"POD".padEnd(width)}  ${"STATUS".padEnd(11)} MESSAGE`));
  for (const { name, status, message = "-" } of pods) {
    say(`${name.padEnd(width)}  ${paintStatus(status)} ${printable(message)}`);
  }
  console.log();
}

export function showSuccess(text: string): void {
  say(`${paint("green", "✓")} ${text}`);
}

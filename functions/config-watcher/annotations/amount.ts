import { type Parsed, parsed, refused } from "../../platform/parsing.ts";
import { quote } from "../../platform/printable.ts";
import type { Amount } from "../model.ts";

export function parseAmount(text: string): Parsed<Amount> {
  const [, digits, percent] = /^(\d{1,9})\s*(%?)$/.exec(text.trim()) ?? [];
  if (digits !== undefined && (!percent || Number(digits) <= 100)) {
    return parsed({ value: Number(digits), percent: percent === "%" });
  }
  return refused(`${quote(text)} is not an amount. Write a whole number like "2", or up to "100%".`);
}

export function scale({ value, percent }: Amount, whole: number, round = Math.floor): number {
  return percent ? round((value * whole) / 100) : value;
}

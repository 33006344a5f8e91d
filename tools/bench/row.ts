export interface Row {
  what: string;
  result: string;
  baseline?: string | undefined;
  target?: string | undefined;
  /** Unset in a row that is only there for comparison. */
  verdict?: "met" | "missed" | "failed" | "not run" | undefined;
}

export function metIf(condition: boolean): Row["verdict"] {
  return condition ? "met" : "missed";
}

import type { Situation } from "../situation.ts";
import { REGRESSIONS } from "./regressions.ts";

export const TABLE: Situation[] = [...REGRESSIONS];

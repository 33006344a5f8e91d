import type { StrategyName } from "../../../model.ts";
import { deleteStrategy } from "./delete.ts";
import { evictStrategy } from "./evict.ts";
import { jobStrategy } from "./job.ts";
import { reloadStrategy } from "./reload.ts";
import { rolloutStrategy } from "./rollout.ts";
import type { Strategy } from "./strategy.ts";
import { surgeStrategy } from "./surge.ts";

export const STRATEGIES: Record<StrategyName, Strategy> = {
  surge: surgeStrategy,
  evict: evictStrategy,
  delete: deleteStrategy,
  rollout: rolloutStrategy,
  reload: reloadStrategy,
  job: jobStrategy,
};

import type { StrategyName } from "../../model.ts";
import { deleteStrategy } from "./delete.ts";
import { evictStrategy } from "./evict.ts";
import { rolloutStrategy } from "./rollout.ts";
import type { Strategy } from "./strategy.ts";

export const STRATEGIES: Record<StrategyName, Strategy> = {
  evict: evictStrategy,
  delete: deleteStrategy,
  rollout: rolloutStrategy,
};

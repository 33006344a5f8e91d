import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { events, pods } from "../../functions/platform/kubernetes/resources.ts";
import { showEvent, showPodChange } from "./screen.ts";
import type { Defer, Stage } from "./stage.ts";
import { statusOf } from "./webapp.ts";

export interface SeenEvent {
  type: string;
  reason: string;
}

/** From now on, prints each change of a Pod's status and each Event on a ConfigMap. The list grows as they come. */
export async function startCommentary({ kubernetes, namespace }: Stage, defer: Defer): Promise<SeenEvent[]> {
  const statuses = new Map<string, string>();
  const podFollower = await follow(kubernetes, pods(namespace), {
    onList(items) {
      for (const pod of items) statuses.set(pod.metadata.uid, statusOf(pod));
    },
    onEvent({ type, object: pod }) {
      const { uid, name } = pod.metadata;
      if (statuses.get(uid) !== statusOf(pod)) showPodChange(name, statusOf(pod));
      if (type === "DELETED") statuses.delete(uid);
      else statuses.set(uid, statusOf(pod));
    },
  });
  defer(() => podFollower.stop());

  const seen: SeenEvent[] = [];
  const eventFollower = await follow(kubernetes, events(namespace), {
    onList() {},
    onEvent({ type: change, object: { regarding, type = "Normal", reason = "", note = "" } }) {
      if (change === "DELETED" || regarding?.kind !== "ConfigMap") return;
      seen.push({ type, reason });
      showEvent(type, reason, note);
    },
  });
  defer(() => eventFollower.stop());
  return seen;
}

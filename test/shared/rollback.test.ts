import { beforeAll, expect } from "vitest";
import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { startFunction } from "../../tools/lab/function-process.ts";
import { expectFinishedOnce, killMidRestart, STRATEGIES } from "../support/mid-restart.ts";
import { buildRelease } from "../support/release-build.ts";
import { test } from "../support/shop.ts";

const roles = ofKind<any>("rbac.authorization.k8s.io/v1", "Role");
let release: string;
beforeAll(async () => {
  release = await buildRelease("69d490858dba2dbdfab2a79cb37b48be5c40d1f3");
}, 600_000);

for (const strategy of STRATEGIES) {
  test(`69d4908 finishes a restart by ${strategy} after a rollback, with no Pod replaced twice`, async ({
    open,
  }) => {
    const shop = await open({ components: ["rollout"] });
    const pods = await killMidRestart(shop, strategy);

    // That release's install restores its own Role, which has Events in this group.
    const address = roles(shop.namespace, "config-watcher");
    const { rules } = (await shop.admin.get(address))!;
    const events = { apiGroups: ["events.k8s.io"], resources: ["events"], verbs: ["create", "get", "patch"] };
    await shop.admin.patch(address, { rules: [...rules, events] });
    shop.fn = await startFunction(shop.settings, [process.execPath, release]);
    shop.cleanups.push(shop.fn.kill);

    await expectFinishedOnce(shop, pods, strategy);
    expect((await shop.events("RestartCompleted")).length).toBe(1);
  });
}

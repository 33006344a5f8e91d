import { randomUUID } from "node:crypto";
import { inject, onTestFinished, test } from "vitest";
import { adminClient } from "../../tools/cluster/access.ts";
import { BUNDLE, startFunction } from "../../tools/lab/function-process.ts";
import { Tenant } from "../../tools/lab/tenant.ts";
import { followGettingStarted } from "../support/getting-started.ts";

test("the commands of Getting started do what the page says", async () => {
  const access = inject("cluster");
  const tenant = new Tenant(access, adminClient(access), `first-${randomUUID().slice(0, 8)}`);
  const shop = Object.assign(tenant, { cleanups: [] as (() => unknown)[] });
  onTestFinished(async () => {
    for (const cleanUp of shop.cleanups) await cleanUp();
  });

  await followGettingStarted(shop, {
    async afterInstall() {
      const env = { KUBECONFIG: await shop.kubeconfig(), RESTART_STRATEGY: "auto" };
      const fn = await startFunction(env, [process.execPath, BUNDLE, "--standalone"]);
      shop.cleanups.push(() => fn.stop());
    },
    messages: () => shop.messages(),
  });
});

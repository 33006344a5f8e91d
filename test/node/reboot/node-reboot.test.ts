import { APP, SENTINEL } from "../../../functions/node-reboot/api.ts";
import { nodes } from "../../../functions/platform/kubernetes/nodes.ts";
import { events, pods } from "../../../functions/platform/kubernetes/resources.ts";
import { trackPods } from "../../../tools/cluster/ready-tracker.ts";
import { sendPing } from "../../../tools/cluster/source.ts";
import { BOTH_GUESTS } from "../../../tools/guest/network.ts";
import { inGuest } from "../../../tools/guest/shell.ts";
import { until } from "../../../tools/lab/until.ts";
import { configWatcher, installWith } from "../support/install.ts";
import { guest, PATIENCE, test } from "../support/node-shop.ts";
import { webApp } from "../support/web-app.ts";

const NAMES = BOTH_GUESTS.map(({ name }) => name);
const selector = { matchLabels: { app: "webapp" } };
const ONE_TO_A_NODE = {
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { labelSelector: selector, topologyKey: "kubernetes.io/hostname" },
    ],
  },
};

/** From each guest's own kernel, and not from its Node. */
function bootIds() {
  return Promise.all(
    BOTH_GUESTS.map(async (machine) =>
      (await inGuest("cat /proc/sys/kernel/random/boot_id", { machine })).trim(),
    ),
  );
}

test("one guest reboots for /var/run/reboot-required and the other on request, and one Pod always serves", async ({
  shop,
  expect,
}) => {
  // The agent reboots whatever it runs on.
  expect(guest().machines.map(({ name }) => name)).toEqual(NAMES);
  await installWith(shop, "--standalone", "--node-reboot", "--reboot-required", "--env=REBOOT_SETTLE=10s");
  // It has no part in this, and would take a guest's only CPU at each start.
  await shop.kubectl("scale", "deployment/config-watcher", "--replicas=0");
  // The agent would wait for 10 minutes of uptime, which its unit test covers. This file holds a larger number.
  await shop.kubectl("set", "env", `daemonset/${APP}-agent`, "UPTIME_FILE=/proc/sys/kernel/pid_max");
  await shop.createConfig();
  await shop.create({
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: "webapp" },
    spec: { minAvailable: 1, selector },
  });
  await shop.createApp(webApp({ replicas: 2, podSpec: { affinity: ONE_TO_A_NODE } }), PATIENCE);
  const tracker = await trackPods(shop.admin, shop.namespace, "app=webapp");
  shop.cleanups.push(() => tracker.stop());
  for (const workload of [`daemonset/${SENTINEL}`, `deployment/${APP}`])
    await shop.kubectl("rollout", "status", workload, `--timeout=${PATIENCE}ms`);
  const before = await bootIds();
  async function reasonsOn(name: string) {
    const all = await shop.admin.list(events("default"), { fieldSelector: `regarding.name=${name}` });
    const ours = all.filter(({ reason }) =>
      /^(Reboot(Required|Approved|Completed)|DrainStarted)$/.test(reason!),
    );
    return ours.sort((a, b) => a.eventTime.localeCompare(b.eventTime)).map(({ reason }) => reason);
  }

  const podsOf = (app: string) =>
    shop.admin.list(pods(shop.namespace), { labelSelector: `app.kubernetes.io/name=${app}` });
  const hasReported = ({ status }) => status?.containerStatuses?.[0]?.restartCount === 1;

  await inGuest("touch /var/run/reboot-required", { machine: BOTH_GUESTS[0] });
  await until("the sentinel's report", async () => (await podsOf(SENTINEL)).some(hasReported), PATIENCE);
  // In place of the next sweep, which may be 5 minutes away.
  await sendPing(`http://${(await podsOf(APP))[0].status?.podIP}:8080`);
  await until("the first drain", async () => (await reasonsOn(NAMES[0])).includes("DrainStarted"), PATIENCE);
  const report = await configWatcher(shop, "reboot", NAMES[1], "--wait", "--timeout=40m", "--output=json");

  const after = await bootIds();
  expect(after.filter((id) => before.includes(id))).toEqual([]);
  expect(JSON.parse(report).nodes).toEqual([{ name: NAMES[1], state: "rebooted", bootID: after[1] }]);
  await until("both Pods to be Ready", async () => (await shop.messages()).length === 2, PATIENCE);
  expect({ replaced: tracker.removed().length, fewestReady: tracker.fewestReady() }).toEqual({
    replaced: 2,
    fewestReady: 1,
  });
  const steps = ["DrainStarted", "RebootApproved", "RebootCompleted"];
  expect(await Promise.all(NAMES.map(reasonsOn))).toEqual([["RebootRequired", ...steps], steps]);
  const left = (await shop.admin.list(nodes())).map(({ metadata, spec }) => ({
    cordoned: spec?.unschedulable === true,
    marks: Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((key) =>
      /k8spatterns|autoscaler/.test(key),
    ),
  }));
  expect(left).toEqual([
    { cordoned: false, marks: ["k8spatterns.io/reboot-required"] },
    { cordoned: false, marks: [] },
  ]);
  // A second reboot would mean that the agent had asked twice.
  expect(await bootIds()).toEqual(after);
});

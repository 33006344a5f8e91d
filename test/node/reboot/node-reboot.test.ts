import { ofKind } from "../../../functions/platform/kubernetes/resources.ts";
import { BOTH_GUESTS } from "../../../tools/guest/network.ts";
import { inGuest } from "../../../tools/guest/shell.ts";
import { until } from "../../../tools/lab/until.ts";
import { configWatcher, install, ownPodReady } from "../support/install.ts";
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

test("node-reboot drains, reboots and uncordons two guests in turn, and one Pod always serves", async ({
  shop,
  expect,
}) => {
  // The agent reboots whatever it runs on.
  expect(guest().machines.map(({ name }) => name)).toEqual(NAMES);
  await install(shop, "--node-reboot");
  await ownPodReady(shop);
  await shop.createConfig();
  await shop.create({
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: "webapp" },
    spec: { minAvailable: 1, selector },
  });
  await shop.deploy(webApp({ replicas: 2, podSpec: { affinity: ONE_TO_A_NODE } }));
  const before = await bootIds();

  // The agent waits until its guest has been up for 10 minutes.
  const report = await configWatcher(shop, "reboot", ...NAMES, "--wait", "--timeout=40m", "--output=json");

  const after = await bootIds();
  expect(after.filter((id) => before.includes(id))).toEqual([]);
  expect(JSON.parse(report).nodes).toMatchObject(
    NAMES.map((name, index) => ({ name, state: "rebooted", bootID: after[index] })),
  );
  await until("both Pods to be Ready", async () => (await shop.messages()).length === 2, PATIENCE);
  expect(await shop.outcome()).toEqual({ content: ["one", "one"], replaced: 2, fewestReady: 1 });
  for (const { spec, metadata } of await shop.admin.list(ofKind<any>("v1", "Node")())) {
    const marks = Object.keys({ ...metadata.labels, ...metadata.annotations });
    expect(marks.filter((key) => key.startsWith("k8spatterns.io/"))).toEqual([]);
    expect(spec.unschedulable).toBeUndefined();
  }
  // A second reboot would mean that the agent had asked twice.
  expect(await bootIds()).toEqual(after);
});

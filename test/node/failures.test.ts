import type { AppOptions } from "../../tools/lab/workloads.ts";
import { until } from "../../tools/lab/until.ts";
import { PATIENCE, test } from "./support/node-shop.ts";
import { Recorder } from "./support/recorder.ts";
import { MESSAGE_ENV, shell, webApp } from "./support/web-app.ts";

const IS_BAD = '[ "$MESSAGE" = bad ]';

const reading = (name: string, script: string) => ({ ...shell(name, script), env: MESSAGE_ENV });

/** `shows` is the text in the new Pod's status once the failure has run its course. */
const FAILURES: { name: string; app: AppOptions; shows: string }[] = [
  { name: "a crash", app: webApp({ first: `${IS_BAD} && exit 1` }), shows: "CrashLoopBackOff" },
  {
    name: "a failing probe",
    app: webApp({ first: `${IS_BAD} && mv /tmp/ready /tmp/unready` }),
    shows: '"running"',
  },
  {
    name: "a failing init container",
    app: webApp({ podSpec: { initContainers: [reading("init", `! ${IS_BAD}`)] } }),
    shows: "CrashLoopBackOff",
  },
  {
    name: "a sidecar that exits",
    app: webApp({
      // The Pod is Ready until the kubelet notices. That has taken an emulated one 6 s of the default 10.
      spec: { minReadySeconds: 30 },
      podSpec: {
        initContainers: [
          {
            // It waits for the app, so that the Pod has started by the time it exits.
            ...reading(
              "sidecar",
              `trap 'exit 0' TERM; until wget -q -O - 127.0.0.1:8080/ready; do sleep 1; done; ${IS_BAD} && exit 1; sleep 86400 & wait`,
            ),
            restartPolicy: "Always",
          },
        ],
      },
    }),
    shows: "CrashLoopBackOff",
  },
];

for (const { name, app, shows } of FAILURES) {
  test(`${name} keeps the old Pod serving, and its fix completes the restart`, async ({ shop, expect }) => {
    const recorder = new Recorder();
    await shop.startFunction();
    await shop.createConfig();
    await shop.deploy(app, recorder.see);
    const [old] = await shop.pods();

    await shop.edit("bad");
    await shop.event("ReplacementFailing");
    await until(`the new Pod to show ${shows}`, () => recorder.shows(shows), PATIENCE);
    expect(await shop.fetchFrom(old.metadata.name)).toBe("one");
    expect(await shop.events("RestartCompleted")).toEqual([]);
    const recording = recorder.take();

    await shop.edit("two");
    await shop.event("RestartCompleted");
    // The old Pod, and the one that failed.
    expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 2, fewestReady: 1 });
    await shop.keepRecording(name, recording);
  });
}

test("a missing key keeps the old Pod serving, and its fix completes the restart", async ({
  shop,
  expect,
}) => {
  const recorder = new Recorder();
  await shop.startFunction();
  await shop.createConfig();
  await shop.deploy(webApp(), recorder.see);

  await shop.patchConfig({ data: { message: null, massage: "two" } });
  await shop.event("MissingKey");
  // config-watcher starts no Pod that cannot run. A scale-up shows what would have become of one.
  await shop.kubectl("scale", "deployment", "webapp", "--replicas=2");
  await until("the new Pod to lack its key", () => recorder.shows("CreateContainerConfigError"), PATIENCE);
  expect(await shop.outcome()).toEqual({ content: ["one"], replaced: 0, fewestReady: 1 });
  const recording = recorder.take();

  await shop.edit("two");
  await shop.event("RestartCompleted");
  expect(await shop.outcome()).toEqual({ content: ["two", "two"], replaced: 2, fewestReady: 1 });
  await shop.keepRecording("a missing key", recording);
});

test("a healthy Pod is never taken for a failing one", async ({ shop, expect }) => {
  const recorder = new Recorder();
  await shop.startFunction();
  await shop.createConfig();
  await shop.deploy(webApp(), recorder.see);

  await shop.edit("two");
  await shop.event("RestartCompleted");
  expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 1 });
  expect(await shop.events("ReplacementFailing")).toEqual([]);
  await shop.keepRecording("a healthy Pod", recorder.take());
});

import { prefixed } from "../../../tools/lab/tenant.ts";
import { test } from "../support/node-shop.ts";
import { imageWith } from "../support/programs.ts";
import { CONFIG, PORT } from "../support/web-app.ts";

// The function calls each Pod at its own address, which only the guest's cluster lets this machine do.

const config = (message: string) => ({
  "prometheus.yml": `global: { external_labels: { message: ${message} } }`,
});

test("reload: Prometheus rereads its file on a call, and keeps it when the next is broken", async ({
  shop,
  expect,
}) => {
  await shop.startFunction("reload");
  await shop.createConfig({}, config("one"));
  await shop.deploy({
    replicas: 2,
    annotations: prefixed({ reload: `http://localhost:${PORT}/-/reload` }) as any,
    container: {
      image: await imageWith("prometheus"),
      command: [
        "prometheus",
        "--config.file=/config/prometheus.yml",
        "--storage.tsdb.path=/tmp/data",
        `--web.listen-address=:${PORT}`,
        "--web.enable-lifecycle",
      ],
      env: [],
      ports: [{ containerPort: PORT }],
      volumeMounts: [{ name: "config", mountPath: "/config" }],
      readinessProbe: {
        httpGet: { path: "/-/ready", port: PORT },
        periodSeconds: 3,
        failureThreshold: 60,
        timeoutSeconds: 10,
      },
    },
    podSpec: { volumes: [{ name: "config", configMap: { name: CONFIG } }] },
  });
  const outcome = async () => ({
    ...(await shop.outcome("api/v1/status/config")),
    restarts: (await shop.pods()).map(({ status }) => status?.containerStatuses?.[0]?.restartCount),
  });
  const two = expect.stringContaining("message: two");
  const reloaded = { content: [two, two], replaced: 0, fewestReady: 2, restarts: [0, 0] };

  await shop.patchConfig({ data: config("two") });
  expect((await shop.event("RestartCompleted")).note).toContain("Reloaded 2 Pods");
  expect(await outcome()).toEqual(reloaded);

  await shop.patchConfig({ data: config("[hunter2") });
  expect((await shop.event("ReloadFailed")).note).toContain("answered 500");
  expect(await outcome()).toEqual(reloaded);
});

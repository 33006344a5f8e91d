import { type NodeShop, test } from "../support/node-shop.ts";
import { imageWith } from "../support/programs.ts";
import { CONFIG, PORT } from "../support/web-app.ts";

// These ask each Pod at its own address, which only the guest's cluster lets this machine do.

function running(image: string, command: string[], readyPath: string) {
  return {
    replicas: 1,
    container: {
      image,
      command,
      env: [],
      volumeMounts: [{ name: "config", mountPath: "/config" }],
      readinessProbe: {
        httpGet: { path: readyPath, port: PORT },
        periodSeconds: 3,
        failureThreshold: 60,
        timeoutSeconds: 10,
      },
    },
    podSpec: { volumes: [{ name: "config", configMap: { name: CONFIG } }] },
  };
}

async function askPod(shop: NodeShop, file: string) {
  const [{ status }] = await shop.pods();
  return (await fetch(`http://${status?.podIP}:${PORT}${file}`)).text();
}

test("real programs: a new nginx serves an edit to its configuration", async ({ shop, expect }) => {
  const config = (message: string) => ({
    "nginx.conf": `daemon off; pid /tmp/nginx.pid; events {} http { server { listen ${PORT}; return 200 ${message}; } }`,
  });
  await shop.startFunction();
  await shop.createConfig({}, config("one"));
  await shop.deploy(running(await imageWith("nginx"), ["nginx", "-c", "/config/nginx.conf"], "/"));
  expect(await askPod(shop, "/")).toBe("one");

  await shop.patchConfig({ data: config("two") });
  await shop.event("RestartCompleted");
  expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 1 });
  const [{ metadata }] = await shop.pods();
  expect(
    await shop.kubectl("exec", metadata.name, "--", "nginx", "-T", "-c", "/config/nginx.conf"),
  ).toContain("return 200 two");
});

test("real programs: a new Prometheus runs on an edit to its configuration", async ({ shop, expect }) => {
  const config = (message: string) => ({
    "prometheus.yml": `global: { external_labels: { message: ${message} } }`,
  });
  const command = [
    "prometheus",
    "--config.file=/config/prometheus.yml",
    "--storage.tsdb.path=/tmp/data",
    `--web.listen-address=:${PORT}`,
  ];
  await shop.startFunction();
  await shop.createConfig({}, config("one"));
  await shop.deploy(running(await imageWith("prometheus"), command, "/-/ready"));
  expect(await askPod(shop, "/api/v1/status/config")).toContain("message: one");

  await shop.patchConfig({ data: config("two") });
  await shop.event("RestartCompleted");
  expect(await shop.outcome("api/v1/status/config")).toEqual({
    content: [expect.stringContaining("message: two")],
    replaced: 1,
    fewestReady: 1,
  });
});

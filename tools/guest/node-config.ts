import { BUSYBOX_IMAGE } from "./images.ts";
import type { Machine } from "./network.ts";

export const KUBECONFIG = "/etc/kubernetes/kubeconfig.yaml";

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${BUSYBOX_IMAGE}"
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd]
  default_runtime_name = "crun"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.crun]
  runtime_type = "io.containerd.runc.v2"
  options = { BinaryName = "/usr/bin/crun" }
`;

const cni = (subnet: string): object => ({
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [
    {
      type: "bridge",
      bridge: "cni0",
      isDefaultGateway: true,
      ipam: { type: "host-local", ranges: [[{ subnet }]] },
    },
  ],
});

/** What decides a Pod's status, and when it sees new content, is left at its default. */
const KUBELET = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
  cgroupDriver: "cgroupfs",
  runtimeRequestTimeout: "10m",
  // An image that it removed could not be pulled again.
  imageGCHighThresholdPercent: 100,
  // For `kubectl logs` and `exec`. Only the run's own network namespace reaches this port.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
};

/** By their paths in the guest. */
export function nodeFiles({ podRange }: Machine): Record<string, string> {
  return {
    "/etc/containerd/config.toml": CONTAINERD,
    "/etc/cni/net.d/pods.conflist": JSON.stringify(cni(podRange)),
    "/etc/kubernetes/kubelet.json": JSON.stringify(KUBELET),
  };
}

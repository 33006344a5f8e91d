import { BUSYBOX_IMAGE } from "../../../tools/guest/images.ts";
import type { AppOptions } from "../../../tools/lab/workloads.ts";

export const CONFIG = "webapp-config";
export const PORT = 8080;

/** As the first process of its container, a shell would ignore SIGTERM without the trap. */
const SERVE = `trap 'exit 0' TERM; httpd -f -p ${PORT} -h /tmp & wait`;

export const MESSAGE_ENV = [
  { name: "MESSAGE", valueFrom: { configMapKeyRef: { name: CONFIG, key: "message" } } },
];

/** A container that runs a shell script. */
export function shell(name: string, script: string) {
  return { name, image: BUSYBOX_IMAGE, command: ["sh", "-c", script] };
}

interface WebApp extends AppOptions {
  /** Prints the message. It runs once, so a file that the kubelet refreshes changes nothing that is served. */
  read?: string;
  /** Runs before the server starts. */
  first?: string;
}

/** Serves the message that it started with, and is Ready while it has a file for its probe. */
export function webApp({
  read = 'echo "$MESSAGE"',
  first = ":",
  container,
  ...options
}: WebApp = {}): AppOptions {
  return {
    replicas: 1,
    ...options,
    container: {
      ...shell("app", `${read} >/tmp/index.html; echo >/tmp/ready; ${first}; ${SERVE}`),
      // 10 tries, 3 s apart: the 30 s of a default probe, with less time lost between tries.
      readinessProbe: {
        httpGet: { path: "/ready", port: PORT },
        periodSeconds: 3,
        failureThreshold: 10,
        timeoutSeconds: 10,
      },
      ...container,
    },
  };
}

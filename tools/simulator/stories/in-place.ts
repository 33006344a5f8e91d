import type { Story } from "../story.ts";

/** Reloads and Jobs, in a cluster where not all is well. */
export const IN_PLACE: Story[] = [
  {
    name: "a proxy that answers for the app leads to a restart",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 3, reload: "http" }],
      steps: [
        { after: 0, do: "mute", workload: "web", seconds: 100000, as: "503" },
        { after: 1, do: "edit", object: "settings", value: "good-1" },
        { after: 240, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 3 },
      fewestReady: { web: 2 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a command that fails on a starting app blames nothing",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 3, reload: "exec", slowStart: 45 }],
      steps: [
        { after: 0, do: "deletePod", workload: "web" },
        { after: 3, do: "edit", object: "settings", value: "good-1" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 1 },
      fewestReady: { web: 2 },
      warnings: "",
    },
  },
  {
    name: "a slow reload is made once, across three instances",
    schedule: {
      seed: 1,
      instances: 3,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 3, reload: "http", reloadTakes: 34 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 0 },
      fewestReady: { web: 3 },
      warnings: "",
    },
  },
  {
    name: "a silent first Pod gives way, and is restarted",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], kind: "StatefulSet", replicas: 3, reload: "http" }],
      steps: [
        { after: 600, do: "mute", workload: "web", seconds: 100000, as: "timeout", onePod: true },
        { after: 1, do: "edit", object: "settings", value: "good-1" },
        { after: 300, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 1 },
      fewestReady: { web: 2 },
      warnings: "",
    },
  },
  {
    name: "a release's own rollout is left to replace the Pods",
    schedule: {
      seed: 1,
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 3, reload: "http", pull: 75 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 1, do: "newImage", workload: "web" },
        { after: 300, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 3 },
      fewestReady: { web: 3 },
      warnings: "",
    },
  },
  {
    name: "a Pod that was crashing before holds up no reload",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], kind: "StatefulSet", replicas: 4, reload: "http" }],
      steps: [
        { after: 600, do: "crashLoop", workload: "web", seconds: 900 },
        { after: 90, do: "edit", object: "settings", value: "good-1" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 0 },
      fewestReady: { web: 3 },
      warnings: "",
    },
  },
  {
    name: "a Pod on a dead node holds up no reload",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], kind: "DaemonSet", replicas: 3, reload: "http" }],
      steps: [
        { after: 600, do: "loseNode", workload: "web", seconds: 1200 },
        { after: 90, do: "edit", object: "settings", value: "good-1" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 1 },
      fewestReady: { web: 2 },
      warnings: "PodStuck",
    },
  },
  {
    name: "a second call outlasts an edit of another key",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 2, reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1", filesAfter: 110 },
        { after: 60, do: "editUnread", object: "settings" },
        { after: 500, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 0 },
      fewestReady: { web: 2 },
      warnings: "",
    },
  },
  {
    name: "a check Job holds another object's restart",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [{ name: "web", reads: ["settings", "flags"], replicas: 2 }],
      cronJob: { name: "check", reads: ["settings"], order: -1, takes: 30 },
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 5, do: "edit", object: "flags", value: "good-2" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0" },
      content: { web: "good-2 good-last" },
      replaced: { web: 2 },
      fewestReady: { web: 1 },
      warnings: "DowntimeExpected JobFailed RestartHalted",
    },
  },
  {
    name: "a fix gets its Job once the Job before has stalled",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 2 }],
      cronJob: { name: "check", reads: ["settings"], order: -1, takes: 800 },
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 30, do: "edit", object: "settings", value: "good-2" },
        { after: 1420, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-2" },
      content: { web: "good-2" },
      replaced: { web: 2 },
      fewestReady: { web: 1 },
      warnings: "DowntimeExpected RestartStalled",
    },
  },
  {
    name: "a Pod that never answers its second call is restarted",
    schedule: {
      seed: 39291,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 5, do: "edit", object: "settings", value: "good-0", filesAfter: 110 },
        { after: 30, do: "mute", workload: "web", seconds: 100000, as: "ECONNREFUSED" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-0" },
      replaced: { web: 1 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "an app that has loaded a bad file by itself was not unhealthy before, and halts the rest",
    schedule: {
      seed: 73369,
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 2, reload: "watch" },
        { name: "api", reads: ["settings"], strategy: "rollout" },
      ],
      steps: [
        { after: 0, do: "kill", writes: 4 },
        { after: 0, do: "edit", object: "settings", value: "crash-2" },
        { after: 17, do: "deletePod", workload: "web" },
        { after: 276, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "crash-2", api: "good-0" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 3, api: 1 },
      fewestReady: { web: 0, api: 1 },
      warnings: "ReloadFailed RestartHalted",
    },
  },
  {
    name: "a Job holds a workload that a release has already started on the unchecked value",
    schedule: {
      seed: 70417,
      objects: [{ name: "settings", namedBy: "selector" }, { name: "routes" }],
      workloads: [{ name: "web", reads: ["settings", "routes"] }],
      steps: [
        { after: 0, do: "newImage", workload: "web" },
        { after: 0, do: "edit", object: "routes", value: "good-1" },
        { after: 30, do: "editExtra", object: "settings", value: "10" },
      ],
      cronJob: { name: "check", reads: ["settings", "routes"], order: -1, takes: 800 },
    },
    outcome: {
      afterSteps: { web: "good-0 good-1" },
      content: { web: "good-0 good-1" },
      replaced: { web: 2 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected RestartStalled",
    },
  },
  {
    name: "a reload does not complete when its only Pod's node is lost",
    schedule: {
      seed: 34439,
      objects: [{ name: "settings-1", namespace: "team-1" }],
      workloads: [{ name: "app-1", reads: ["settings-1"], namespace: "team-1", reload: "exec" }],
      steps: [
        { after: 0, do: "edit", object: "settings-1", value: "brief-1" },
        { do: "loseNode", workload: "app-1", seconds: 100, after: 7 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { "app-1": "brief-1" },
      content: { "app-1": "good-last" },
      replaced: { "app-1": 1 },
      fewestReady: { "app-1": 0 },
      warnings: "ReplacementPending",
    },
  },
  {
    name: "an unready Pod that holds up its StatefulSet's rollout gets its second call",
    schedule: {
      seed: 85629,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "web", reads: ["settings", "flags"], kind: "StatefulSet", replicas: 2, reload: "exec" },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-3" },
        { after: 0, do: "edit", object: "settings", value: "unready-4" },
        { after: 120, do: "edit", object: "settings", value: "good-0", filesAfter: 110 },
        { after: 0, do: "newImage", workload: "web" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 good-3 unready-4" },
      content: { web: "good-0 good-3" },
      replaced: { web: 2 },
      fewestReady: { web: 1 },
      warnings: "ReloadFailed RestartHalted",
    },
  },
  {
    name: "a first Pod that falls and takes no call is replaced",
    schedule: {
      seed: 85727,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "brief-1" },
        { do: "mute", workload: "web", seconds: 100000, as: "ECONNREFUSED", after: 30 },
        { after: 5, do: "edit", object: "settings", value: "fade-4" },
        { after: 46, do: "edit", object: "settings", value: "good-5" },
      ],
    },
    outcome: {
      afterSteps: { web: "fade-4" },
      content: { web: "good-5" },
      replaced: { web: 2 },
      fewestReady: { web: 0 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a recheck that is under way is not told as a restart",
    schedule: {
      seed: 93124,
      objects: [{ name: "flags", ignoreKeys: "extra" }],
      workloads: [{ name: "web", reads: ["flags"], reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-2" },
        { after: 30, do: "editExtra", object: "flags", value: "6", event: "lost" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-2" },
      content: { web: "good-2" },
      replaced: { web: 0 },
      fewestReady: { web: 1 },
      warnings: "",
    },
  },
  {
    name: "an unready first Pod beside a slow call is not chosen again at every reconcile",
    schedule: {
      seed: 103317,
      objects: [{ name: "settings" }],
      workloads: [
        {
          name: "web",
          reads: ["settings"],
          replicas: 2,
          minReady: 15,
          noProbe: true,
          readinessGate: 75,
          exitsOnce: true,
          reload: "http",
          reloadTakes: 100,
        },
      ],
      steps: [
        { after: 3, do: "edit", object: "settings", value: "good-1" },
        { do: "loseNode", workload: "web", seconds: 1200, after: 27 },
        { after: 15, do: "editExtra", object: "settings", value: "11" },
        { after: 300, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 1 },
      fewestReady: { web: 1 },
      warnings: "",
    },
  },
  {
    name: "a first Pod that is Ready between two crashes keeps its place",
    schedule: {
      seed: 168933,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 3, slowStart: 45, reload: "http", reloadTakes: 100 },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "brief-1" },
        { after: 120, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { web: "brief-1 good-0" },
      content: { web: "good-0" },
      replaced: { web: 1 },
      fewestReady: { web: 2 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a Pod that has stopped crashing, stays unready and takes no call is replaced",
    schedule: {
      seed: 171801,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 2, reload: "exec" },
        { name: "api", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { do: "crashLoop", workload: "web", seconds: 200, after: 0 },
        { do: "mute", workload: "web", seconds: 100000, as: "ETIMEDOUT", onePod: true, after: 422 },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 unready-1", api: "unready-1" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 1, api: 2 },
      fewestReady: { web: 1, api: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a refusal is tried again only once the other object's fix has reached the files",
    schedule: {
      seed: 178063,
      objects: [{ name: "settings" }, { name: "routes" }],
      workloads: [
        { name: "web", reads: ["settings", "routes"], reload: "http", restartOnChange: true },
        { name: "api", reads: ["settings"], readinessGate: 20, restartOnChange: true },
      ],
      steps: [
        { do: "deletePod", workload: "api", after: 0 },
        { after: 1, do: "edit", object: "routes", value: "crash-2" },
        { after: 0, do: "edit", object: "settings", value: "fade-3" },
        { after: 5, do: "edit", object: "settings", value: "good-6" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "fade-3" },
      content: { web: "good-6 good-last", api: "good-6" },
      replaced: { web: 0, api: 2 },
      fewestReady: { web: 1, api: 0 },
      warnings: "ReloadFailed RestartHalted",
    },
  },
  {
    name: "a reload does not turn to a restart while a Pod that had late files may clear its failure",
    schedule: {
      seed: 184629,
      objects: [{ name: "settings" }, { name: "settings-1", namespace: "team-1" }],
      workloads: [
        { name: "cart", reads: ["settings"], replicas: 2, reload: "exec" },
        { name: "app-1", reads: ["settings-1"], namespace: "team-1", reload: "exec" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings-1", value: "unready-2" },
        { after: 5, do: "edit", object: "settings", value: "unready-2" },
        { after: 120, do: "edit", object: "settings-1", value: "good-1" },
        { do: "mute", workload: "cart", seconds: 60, as: "timeout", after: 0 },
        { after: 0, do: "edit", object: "settings", value: "good-1", filesAfter: 110 },
      ],
      shared: "settings",
    },
    outcome: {
      afterSteps: { cart: "good-0", "app-1": "unready-2" },
      content: { cart: "good-1", "app-1": "good-1" },
      replaced: { cart: 1, "app-1": 0 },
      fewestReady: { cart: 1, "app-1": 0 },
      warnings: "DowntimeExpected ReloadFailed RestartHalted",
    },
  },
  {
    name: "a Pod that a reload has mended is left to its workload's rollout",
    schedule: {
      seed: 273401,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 2, exitsOnce: true, reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-2" },
        { after: 0, do: "deletePod", workload: "web" },
        { after: 90, do: "edit", object: "settings", value: "good-3" },
        { after: 16, do: "edit", object: "settings", value: "good-4" },
        { after: 0, do: "newImage", workload: "web" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-3" },
      content: { web: "good-4" },
      replaced: { web: 3 },
      fewestReady: { web: 0 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a Pod that a reload has mended waits for the check Job",
    schedule: {
      seed: 274277,
      objects: [{ name: "settings" }],
      cronJob: { name: "check", reads: ["settings"], takes: 800 },
      workloads: [
        { name: "web", reads: ["settings"], replicas: 2, order: 2, reload: "exec", reloadTakes: 34 },
      ],
      steps: [
        { do: "deletePod", workload: "web", after: 0 },
        { after: 0, do: "edit", object: "settings", value: "brief-2" },
        { do: "deletePod", workload: "web", after: 5 },
        { after: 3, do: "kill", writes: 7 },
        { after: 0, do: "edit", object: "settings", value: "fade-1" },
        { after: 144, do: "edit", object: "settings", value: "crash-3@check" },
        { after: 55, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { web: "crash-3@check" },
      content: { web: "good-0" },
      replaced: { web: 3 },
      fewestReady: { web: 0 },
      warnings: "RestartStalled",
    },
  },
  {
    name: "a failure is not cleared beside a Pod that has crashed since the reload began",
    schedule: {
      seed: 289994,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "cart", reads: ["settings", "flags"], replicas: 2, reload: "http" },
        { name: "search", reads: ["flags"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "late-1" },
        { after: 0, do: "kill", writes: 9 },
        { after: 30, do: "edit", object: "settings", value: "good-2" },
        { after: 451, do: "editUnread", object: "flags" },
      ],
    },
    outcome: {
      afterSteps: { cart: "good-2 late-1", search: "late-1" },
      content: { cart: "good-2 good-last", search: "good-last" },
      replaced: { cart: 4, search: 2 },
      fewestReady: { cart: 0, search: 0 },
      warnings: "DowntimeExpected ReloadFailed RestartHalted",
    },
  },
  {
    name: "a reload stalls in good time, however old the Pod that cannot start again",
    schedule: {
      seed: 305813,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["settings", "flags"], reload: "watch" },
        { name: "cart", reads: ["settings", "flags"], reload: "http" },
      ],
      steps: [
        { after: 3239, do: "edit", object: "flags", value: "late-2" },
        { after: 0, do: "edit", object: "settings", value: "unready-3", filesAfter: 40 },
        { after: 4561, do: "edit", object: "settings", value: "good-1" },
      ],
    },
    outcome: {
      afterSteps: { api: "late-2 unready-3", cart: "late-2 unready-3" },
      content: { api: "good-1 good-last", cart: "good-1 good-last" },
      replaced: { api: 2, cart: 2 },
      fewestReady: { api: 0, cart: 0 },
      warnings: "ReloadFailed RestartStalled",
    },
  },
  {
    name: "a Pod that has stopped crashing, and is unready on late files, gets its second call",
    schedule: {
      seed: 315783,
      objects: [{ name: "settings" }],
      workloads: [{ name: "cart", reads: ["settings"], replicas: 3, reload: "http" }],
      steps: [
        { do: "crashLoop", workload: "cart", seconds: 200, after: 0 },
        { after: 0, do: "edit", object: "settings", value: "unready-2" },
        { after: 588, do: "edit", object: "settings", value: "good-1", filesAfter: 110 },
      ],
    },
    outcome: {
      afterSteps: { cart: "good-0 unready-2" },
      content: { cart: "good-1" },
      replaced: { cart: 0 },
      fewestReady: { cart: 0 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a Pod that fell in another object's reload does not make its workload unhealthy before",
    schedule: {
      seed: 360981,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "web", reads: ["settings", "flags"] },
        { name: "cart", reads: ["settings", "flags"], replicas: 4, reload: "exec" },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "brief-1", event: "late" },
        { after: 0, do: "edit", object: "settings", value: "good-2" },
        { after: 12, do: "deletePod", workload: "cart" },
        { after: 30, do: "cancel", object: "settings" },
        { after: 5, do: "createWorkload", workload: "cart" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", cart: "brief-1 good-0 good-2" },
      content: { web: "good-2 good-last", cart: "good-2 good-last" },
      replaced: { web: 1, cart: 3 },
      fewestReady: { web: 0, cart: 2 },
      warnings: "DowntimeExpected ReloadFailed RestartHalted",
    },
  },
];

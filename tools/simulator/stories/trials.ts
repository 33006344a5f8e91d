import type { Story } from "../story.ts";

/** Where several objects, versions or rollouts meet in one workload. */
export const TRIALS: Story[] = [
  {
    name: "a fix reaches a reloaded Pod that another object's halt is blamed for too",
    schedule: {
      seed: 17927,
      objects: [{ name: "settings" }, { name: "flags" }],
      cronJob: { name: "check", reads: ["settings", "flags"] },
      workloads: [{ name: "web", reads: ["settings", "flags"], replicas: 2, interval: 3600, reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { after: 5, do: "edit", object: "flags", value: "good-3" },
        { after: 30, do: "edit", object: "flags", value: "good-5" },
        { after: 5, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 good-5 unready-1" },
      content: { web: "good-0 good-5" },
      replaced: { web: 2 },
      fewestReady: { web: 1 },
      warnings: "JobFailed ReloadFailed RestartHalted",
    },
  },
  {
    name: "a copy is not halted for good by a workload that has no Pod",
    schedule: {
      seed: 27039,
      objects: [{ name: "settings" }, { name: "flags" }, { name: "settings-2", namespace: "team-2" }],
      shared: "settings",
      workloads: [
        { name: "web", reads: ["settings", "flags"] },
        { name: "app-2", reads: ["settings-2"], namespace: "team-2" },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 0, do: "edit", object: "settings", value: "good-3" },
        { after: 5, do: "scale", workload: "web", replicas: 0 },
        { after: 0, do: "edit", object: "settings-2", value: "fade-4" },
        { after: 0, do: "edit", object: "settings", value: "fade-4" },
        { after: 5, do: "edit", object: "settings", value: "good-3" },
        { after: 0, do: "edit", object: "settings-2", value: "good-3" },
      ],
    },
    outcome: {
      afterSteps: { web: "", "app-2": "fade-4" },
      content: { web: "", "app-2": "good-3" },
      replaced: { web: 2, "app-2": 2 },
      fewestReady: { web: 0, "app-2": 0 },
      warnings: "DowntimeExpected ReplacementFailing",
    },
  },
  {
    name: "a canary's failure halts a reload after its instance has died",
    schedule: {
      seed: 23413,
      strategy: "auto",
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], reload: "http" },
        { name: "api", reads: ["settings"], sidecar: "native" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "fade-2" },
        { after: 5, do: "kill", writes: 2 },
        { after: 600, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "fade-2 good-0" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 0, api: 2 },
      fewestReady: { web: 1, api: 1 },
      warnings: "ReplacementFailing RestartHalted RestartStalled",
    },
  },
  {
    name: "a shared value that comes back is tried in one namespace again",
    schedule: {
      seed: 25819,
      objects: [{ name: "settings" }, { name: "settings-1", namespace: "team-1" }],
      shared: "settings",
      workloads: [
        { name: "web", reads: ["settings"], sidecar: "native" },
        { name: "app-1", reads: ["settings-1"], minReady: 60, namespace: "team-1" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings-1", value: "late-1" },
        { after: 5, do: "edit", object: "settings-1", value: "good-2" },
        { after: 600, do: "edit", object: "settings", value: "late-1" },
        { after: 5, do: "edit", object: "settings-1", value: "late-1" },
        { after: 5, do: "edit", object: "settings", value: "good-2" },
      ],
    },
    outcome: {
      afterSteps: { web: "late-1", "app-1": "good-2" },
      content: { web: "good-last", "app-1": "good-last" },
      replaced: { web: 2, "app-1": 3 },
      fewestReady: { web: 0, "app-1": 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "the canary is not forgotten when the instance that began it dies",
    schedule: {
      seed: 31943,
      slowApi: true,
      objects: [{ name: "flags" }, { name: "routes" }],
      workloads: [
        { name: "cart", reads: ["routes"], replicas: 2 },
        { name: "search", reads: ["flags", "routes"] },
      ],
      steps: [
        { after: 104, do: "kill", writes: 8 },
        { after: 86, do: "edit", object: "routes", value: "brief-1" },
        { after: 120, do: "edit", object: "routes", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { cart: "brief-1 good-0", search: "brief-1 good-0" },
      content: { cart: "good-0", search: "good-0" },
      replaced: { cart: 2, search: 2 },
      fewestReady: { cart: 1, search: 0 },
      warnings: "DowntimeExpected ReplacementFailing",
    },
  },
  {
    name: "a Pod that was created after the edit stays, though the event is late",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1", event: "late" },
        { after: 5, do: "deletePod", workload: "web" },
        { after: 90, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 1 },
      fewestReady: { web: 0 },
      warnings: "",
    },
  },
  {
    name: "a revert spares Pods after a cancel too",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 3 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 30, do: "cancel", object: "settings" },
        { after: 60, do: "edit", object: "settings", value: "good-0" },
        { after: 60, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0" },
      content: { web: "good-0" },
      replaced: { web: 2 },
      fewestReady: { web: 2 },
      warnings: "DowntimeExpected ReplacementFailing",
    },
  },
  {
    name: "a release whose own rollout fails halts the other workload",
    schedule: {
      seed: 1,
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [
        { name: "api", reads: ["settings"] },
        { name: "web", reads: ["settings"], recreate: true, strategy: "rollout" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 1, do: "newImage", workload: "web" },
        { after: 90, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0", web: "crash-1" },
      content: { api: "good-last", web: "good-last" },
      replaced: { api: 1, web: 2 },
      fewestReady: { api: 0, web: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "under repeated edits each workload gets its turn",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "api", reads: ["settings"], minReady: 15 },
        { name: "cart", reads: ["settings"], minReady: 15 },
        { name: "search", reads: ["settings"], minReady: 15 },
        { name: "web", reads: ["settings"], minReady: 15 },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 28, do: "edit", object: "settings", value: "good-2" },
        { after: 28, do: "edit", object: "settings", value: "good-3" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-3", cart: "good-3", search: "good-3", web: "good-3" },
      content: { api: "good-3", cart: "good-3", search: "good-3", web: "good-3" },
      replaced: { api: 3, cart: 3, search: 3, web: 2 },
      fewestReady: { api: 0, cart: 0, search: 0, web: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a good change goes on when the canary is scaled to zero and the bad one is reverted",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["settings", "flags"] },
        { name: "web", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 0, do: "edit", object: "settings", value: "good-2" },
        { after: 60, do: "scale", workload: "api", replicas: 0 },
        { after: 30, do: "edit", object: "flags", value: "good-0" },
        { after: 400, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "", web: "good-2" },
      content: { api: "", web: "good-2" },
      replaced: { api: 2, web: 1 },
      fewestReady: { api: 0, web: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a change that is undone before it is read is found afterwards",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1", event: "lost" },
        { after: 5, do: "deletePod", workload: "web" },
        { after: 10, do: "edit", object: "settings", value: "good-0" },
        { after: 60, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0" },
      content: { web: "good-0" },
      replaced: { web: 2 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a canary that has a started Pod keeps its place when room runs out",
    schedule: {
      seed: 45894,
      strategy: "auto",
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"] },
        { name: "api", reads: ["settings"], maxUnavailable: 1 },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { after: 5, do: "room", free: 0 },
        { after: 0, do: "scale", workload: "api", replicas: 3 },
        { after: 30, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "good-0 unready-1" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 1, api: 4 },
      fewestReady: { web: 1, api: 1 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a revert ends the queued restart of an object that only workloads name, and says so",
    schedule: {
      seed: 1,
      objects: [{ name: "settings", namedBy: "workloads" }],
      workloads: [{ name: "web", reads: ["settings"], window: true, restartOnChange: true }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 20, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0" },
      content: { web: "good-0" },
      replaced: { web: 0 },
      fewestReady: { web: 1 },
      warnings: "",
    },
  },
  {
    name: "a workload that is created in mid-restart is reported when it fails",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 2 },
        { name: "api", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "deleteWorkload", workload: "api" },
        { after: 5, do: "edit", object: "settings", value: "crash-1" },
        { after: 30, do: "createWorkload", workload: "api" },
        { after: 900, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "crash-1 good-0", api: "crash-1" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 3, api: 2 },
      fewestReady: { web: 1, api: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartStalled",
    },
  },
  {
    name: "a bad value that a StatefulSet's own rollout tries on its only Pod is reported",
    schedule: {
      seed: 1,
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [{ name: "db", kind: "StatefulSet", stop: 5, reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 1, do: "newImage", workload: "db" },
        { after: 900, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { db: "crash-1" },
      content: { db: "good-last" },
      replaced: { db: 2 },
      fewestReady: { db: 0 },
      warnings: "ReplacementFailing RestartStalled",
    },
  },
  {
    name: "a revert mends the Pod for which another object was blamed while the revert was delayed",
    schedule: {
      seed: 1,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags", restartDelay: 60 }],
      workloads: [{ name: "web", reads: ["settings", "flags"], replicas: 2, pull: 20 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 15, do: "edit", object: "flags", value: "unready-2" },
        { after: 10, do: "edit", object: "flags", value: "good-0" },
        { after: 240, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 good-1" },
      content: { web: "good-0 good-1" },
      replaced: { web: 3 },
      fewestReady: { web: 2 },
      warnings: "ReplacementFailing",
    },
  },
  {
    name: "a StatefulSet that is created on a change counts as its canary",
    schedule: {
      seed: 1,
      strategy: "rollout",
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 4 },
        { name: "api", kind: "StatefulSet", replicas: 4, minReady: 60, reads: ["settings"] },
      ],
      steps: [
        { after: 2, do: "edit", object: "settings", value: "brief-1", event: "late" },
        { after: 0, do: "deleteWorkload", workload: "api" },
        { after: 30, do: "createWorkload", workload: "api" },
        { after: 60, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "brief-1" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 4, api: 7 },
      fewestReady: { web: 3, api: 0 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a good change that was blamed is tried again once the other object is reverted",
    schedule: {
      seed: 1,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [{ name: "web", reads: ["settings", "flags"], replicas: 2 }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 0, do: "edit", object: "settings", value: "good-2" },
        { after: 60, do: "scale", workload: "web", replicas: 1 },
        { after: 30, do: "edit", object: "flags", value: "good-0" },
        { after: 400, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 good-2" },
      content: { web: "good-0 good-2" },
      replaced: { web: 3 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a second object's workload waits for the cap",
    schedule: {
      seed: 1,
      cap: 1,
      objects: [{ name: "settings" }, { name: "flags", restartDelay: 5 }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 2, slowStart: 45 },
        { name: "api", reads: ["flags"], replicas: 2 },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 0, do: "edit", object: "flags", value: "good-2" },
        { after: 200, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1", api: "good-2" },
      content: { web: "good-1", api: "good-2" },
      replaced: { web: 2, api: 2 },
      fewestReady: { web: 1, api: 1 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "two restarts that both turn from surge to a rollout put the detached Pod back",
    schedule: {
      seed: 34785,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [{ name: "api", reads: ["settings", "flags"], sidecar: "plain", readsExtra: true }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-2" },
        { after: 0, do: "room", free: 0 },
        { after: 0, do: "editExtra", object: "flags", value: "4" },
        { after: 1550, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0" },
      content: { api: "good-0 good-2" },
      replaced: { api: 3 },
      fewestReady: { api: 1 },
      warnings: "ReplacementPending RestartStalled RolloutFailed",
    },
  },
  {
    name: "a late request for a restart spares the Pods that are newer than it",
    schedule: {
      seed: 78568,
      objects: [{ name: "flags" }],
      workloads: [{ name: "cart", reads: ["flags"] }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-1", event: "late" },
        { after: 0, do: "restart", object: "flags", event: "late" },
        { after: 2, do: "scale", workload: "cart", replicas: 5 },
      ],
    },
    outcome: {
      afterSteps: { cart: "good-0" },
      content: { cart: "good-1" },
      replaced: { cart: 1 },
      fewestReady: { cart: 1 },
      warnings: "",
    },
  },
  {
    name: "a revert that comes with a new image is left to that rollout",
    schedule: {
      seed: 78819,
      strategy: "rollout",
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [{ name: "api", reads: ["settings"], replicas: 2 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 30, do: "edit", object: "settings", value: "good-0" },
        { after: 0, do: "newImage", workload: "api" },
      ],
    },
    outcome: {
      afterSteps: { api: "crash-1 good-0" },
      content: { api: "good-0" },
      replaced: { api: 3 },
      fewestReady: { api: 2 },
      warnings: "ReplacementFailing",
    },
  },
  {
    name: "a failure at zero replicas ends when the keys that the workload reads return",
    schedule: {
      seed: 35622,
      objects: [{ name: "flags" }, { name: "routes" }],
      workloads: [{ name: "api", reads: ["flags", "routes"] }],
      steps: [
        { after: 0, do: "edit", object: "routes", value: "good-1" },
        { after: 1, do: "edit", object: "flags", value: "missing-2" },
        { after: 5, do: "scale", workload: "api", replicas: 0 },
        { after: 0, do: "editExtra", object: "flags", value: "7" },
        { after: 5, do: "edit", object: "flags", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "" },
      content: { api: "" },
      replaced: { api: 2 },
      fewestReady: { api: 0 },
      warnings: "DowntimeExpected MissingKey ReplacementFailing",
    },
  },
  {
    name: "a value that came and went unseen is found though another key has changed too",
    schedule: {
      seed: 1037,
      objects: [{ name: "settings" }],
      workloads: [{ name: "search", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1@check", event: "lost" },
        { after: 0, do: "scale", workload: "search", replicas: 2 },
        { after: 5, do: "editExtra", object: "settings", value: "15" },
        { after: 0, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { search: "crash-1@check good-0" },
      content: { search: "good-0" },
      replaced: { search: 1 },
      fewestReady: { search: 1 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "two objects' surges put their Pod back when the Deployment is scaled to zero",
    schedule: {
      seed: 101688,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "routes" }],
      workloads: [
        { name: "web", reads: ["settings", "routes"], budget: { maxUnavailable: 1 }, minReady: 15 },
      ],
      steps: [
        { after: 0, do: "edit", object: "routes", value: "good-2" },
        { after: 30, do: "edit", object: "routes", value: "good-0" },
        { after: 0, do: "edit", object: "settings", value: "unready-3@web" },
        { after: 5, do: "scale", workload: "web", replicas: 0 },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 good-2 unready-3@web" },
      content: { web: "" },
      replaced: { web: 3 },
      fewestReady: { web: 0 },
      warnings: "",
    },
  },
  {
    name: "a fix is not kept from surging by a detached Pod of the restart that it holds",
    schedule: {
      seed: 102329,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }, { name: "settings-3", namespace: "team-3" }],
      workloads: [
        { name: "api", reads: ["settings", "flags"], sidecar: "plain", pull: 200 },
        { name: "app-3", reads: ["settings-3"], namespace: "team-3" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 0, do: "edit", object: "settings-3", value: "crash-1" },
        { after: 0, do: "edit", object: "flags", value: "good-2" },
        { after: 5, do: "edit", object: "settings-3", value: "good-0" },
        { after: 0, do: "edit", object: "settings", value: "good-0" },
      ],
      shared: "settings",
    },
    outcome: {
      afterSteps: { api: "good-0", "app-3": "crash-1 good-0" },
      content: { api: "good-0 good-2", "app-3": "good-0" },
      replaced: { api: 2, "app-3": 1 },
      fewestReady: { api: 1, "app-3": 1 },
      warnings: "ReplacementFailing ReplacementPending RestartHalted",
    },
  },
  {
    name: "a failure that has outlasted another object's revert is not cleared by scaling to zero",
    schedule: {
      seed: 111891,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "web", reads: ["settings", "flags"], replicas: 2 },
        { name: "api", reads: ["settings"] },
        { name: "search", reads: ["settings"], order: 2 },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 0, do: "scale", workload: "api", replicas: 0 },
        { after: 5, do: "edit", object: "settings", value: "crash-2" },
        { after: 5, do: "edit", object: "flags", value: "good-0" },
        { after: 0, do: "scale", workload: "api", replicas: 1 },
        { after: 30, do: "scale", workload: "web", replicas: 0 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "", api: "crash-2", search: "good-0" },
      content: { web: "", api: "good-last", search: "good-last" },
      replaced: { web: 7, api: 2, search: 1 },
      fewestReady: { web: 0, api: 0, search: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a revert leaves the template alone once another object's patch has replaced the stale Pods",
    schedule: {
      seed: 126879,
      strategy: "rollout",
      instances: 3,
      objects: [
        { name: "settings" },
        { name: "flags" },
        { name: "settings-2", namespace: "team-2" },
        { name: "settings-3", namespace: "team-3" },
      ],
      workloads: [
        { name: "web", reads: ["flags"] },
        { name: "api", reads: ["settings", "flags"], sidecar: "plain", startUp: 660, stop: 900 },
        { name: "cart", reads: ["flags"] },
        { name: "app-3", reads: ["settings-3"], namespace: "team-3" },
      ],
      steps: [
        { after: 5, do: "edit", object: "flags", value: "crash-1" },
        { after: 5, do: "edit", object: "settings-2", value: "unready-2" },
        { after: 1, do: "edit", object: "settings", value: "unready-2", event: "lost" },
        { after: 0, do: "edit", object: "settings-3", value: "unready-2" },
        { after: 480, do: "edit", object: "flags", value: "good-0" },
        { after: 109, do: "edit", object: "settings", value: "good-0" },
        { after: 30, do: "wait" },
      ],
      shared: "settings",
    },
    outcome: {
      afterSteps: { web: "good-0", api: "good-0", cart: "good-0", "app-3": "good-0 unready-2" },
      content: { web: "good-0", api: "good-0 good-last", cart: "good-0", "app-3": "good-last" },
      replaced: { web: 0, api: 4, cart: 0, "app-3": 2 },
      fewestReady: { web: 1, api: 1, cart: 1, "app-3": 1 },
      warnings: "ReplacementFailing RestartHalted RestartStalled RolloutFailed",
    },
  },
  {
    name: "a canary whose instance died before the first write gets its whole minute",
    schedule: {
      seed: 141205,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], strategy: "surge" },
        { name: "api", reads: ["settings"] },
      ],
      steps: [
        { after: 8543, do: "kill", writes: 7 },
        { after: 0, do: "edit", object: "settings", value: "good-3" },
        { after: 120, do: "wait" },
      ],
      cronJob: { name: "check", reads: ["settings"], order: -1, takes: 30 },
    },
    outcome: {
      afterSteps: { web: "good-3", api: "good-3" },
      content: { web: "good-3", api: "good-3" },
      replaced: { web: 1, api: 1 },
      fewestReady: { web: 1, api: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "an edit of a key that nothing reads leaves a deleted workload's halt",
    schedule: {
      seed: 155451,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"] },
        { name: "api", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-3" },
        { after: 5, do: "editExtra", object: "settings", value: "4" },
        { after: 5, do: "deleteWorkload", workload: "api" },
        { after: 5, do: "edit", object: "settings", value: "good-2" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "" },
      content: { web: "good-2", api: "" },
      replaced: { web: 1, api: 2 },
      fewestReady: { web: 0, api: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a value that goes and returns within one second spares newer Pods",
    schedule: {
      seed: 151018,
      objects: [{ name: "settings" }],
      workloads: [{ name: "api", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-2" },
        { after: 5, do: "edit", object: "settings", value: "good-0", event: "late" },
        { after: 0, do: "edit", object: "settings", value: "good-2", event: "late" },
        { after: 1, do: "newImage", workload: "api" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-2" },
      content: { api: "good-2" },
      replaced: { api: 2 },
      fewestReady: { api: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "another object's revert clears no failure in the moment between two Pods",
    schedule: {
      seed: 164408,
      objects: [{ name: "flags", restartDelay: 30 }, { name: "routes" }],
      workloads: [
        { name: "web", reads: ["flags"] },
        { name: "api", reads: ["flags", "routes"], restartOnChange: true },
        { name: "cart", reads: ["flags", "routes"], kind: "StatefulSet", restartOnChange: true },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "brief-2" },
        { after: 0, do: "edit", object: "routes", value: "good-3" },
        { after: 73, do: "edit", object: "routes", value: "good-0" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "brief-2 good-0", cart: "brief-2 good-0" },
      content: { web: "good-last", api: "good-0 good-last", cart: "good-0 good-last" },
      replaced: { web: 1, api: 3, cart: 3 },
      fewestReady: { web: 0, api: 0, cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a retry does not wait for the fix that its own halt holds up",
    schedule: {
      seed: 170295,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["settings", "flags"] },
        { name: "cart", reads: ["settings", "flags"], order: 2 },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "unready-2" },
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 0, do: "scale", workload: "cart", replicas: 2 },
        { after: 120, do: "scale", workload: "cart", replicas: 1 },
      ],
      cronJob: { name: "check", reads: ["settings"] },
    },
    outcome: {
      afterSteps: { api: "good-0", cart: "good-0 good-1 unready-2" },
      content: { api: "good-1 good-last", cart: "good-1 good-last" },
      replaced: { api: 1, cart: 2 },
      fewestReady: { api: 0, cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a retry does not lift a halt with a Pod that is Ready for a moment",
    schedule: {
      seed: 170483,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "api", reads: ["settings"], replicas: 2, reload: "watch" },
        { name: "cart", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "brief-2" },
        { after: 4264, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "brief-2", cart: "good-0" },
      content: { api: "good-0", cart: "good-0" },
      replaced: { api: 3, cart: 0 },
      fewestReady: { api: 0, cart: 1 },
      warnings: "ReloadFailed RestartHalted RestartStalled",
    },
  },
  {
    name: "a halt stands until the next edit if its retry waits for a Job that follows a halted workload",
    schedule: {
      seed: 170295,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["settings"] },
        { name: "cart", reads: ["settings", "flags"], order: 2 },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "unready-2" },
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 0, do: "scale", workload: "cart", replicas: 2 },
        { after: 120, do: "scale", workload: "cart", replicas: 1 },
      ],
      cronJob: { name: "check", reads: ["settings"], order: 1 },
    },
    outcome: {
      afterSteps: { api: "good-0", cart: "good-0 good-1 unready-2" },
      content: { api: "good-at-80", cart: "good-at-80 good-last" },
      replaced: { api: 1, cart: 2 },
      fewestReady: { api: 0, cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "two objects that are reverted together in mid-surge put the spared Pod back",
    schedule: {
      seed: 174814,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["settings", "flags"], replicas: 4, minReadySeconds: 5, restartOnChange: true },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 0, do: "edit", object: "flags", value: "unready-2@cart" },
        { after: 30, do: "edit", object: "settings", value: "good-0" },
        { after: 0, do: "edit", object: "flags", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0 good-1 unready-2@cart" },
      content: { api: "good-0" },
      replaced: { api: 7 },
      fewestReady: { api: 4 },
      warnings: "",
    },
  },
  {
    name: "a workload that finished at zero replicas tries the content again when it is scaled up",
    schedule: {
      seed: 184941,
      objects: [{ name: "flags" }],
      workloads: [
        { name: "api", reads: ["flags"], order: 1, reload: "http" },
        { name: "cart", reads: ["flags"], exitsOnce: true },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "fade-1" },
        { after: 5, do: "scale", workload: "cart", replicas: 0 },
        { after: 5, do: "scale", workload: "cart", replicas: 1 },
        { after: 30, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "fade-1", cart: "fade-1" },
      content: { api: "good-last", cart: "good-last" },
      replaced: { api: 0, cart: 3 },
      fewestReady: { api: 0, cart: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a revert does not patch back a template that has changed after another object did",
    schedule: {
      seed: 191535,
      strategy: "rollout",
      objects: [
        { name: "settings", restartDelay: 5 },
        { name: "flags", restartDelay: 30 },
      ],
      workloads: [
        { name: "api", reads: ["settings", "flags"], replicas: 2, minReadySeconds: 20, noProbe: true },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-1" },
        { after: 6874, do: "edit", object: "flags", value: "unready-2" },
        { after: 535, do: "edit", object: "settings", value: "crash-3@check" },
        { after: 3, do: "newImage", workload: "api" },
        { after: 13, do: "edit", object: "settings", value: "good-0" },
        { after: 0, do: "edit", object: "flags", value: "good-1", event: "late" },
      ],
      cronJob: { name: "check", reads: ["settings"] },
    },
    outcome: {
      afterSteps: { api: "crash-3@check good-0 good-1 unready-2" },
      content: { api: "good-0 good-1" },
      replaced: { api: 8 },
      fewestReady: { api: 2 },
      warnings: "JobFailed ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a halt stands through a second release of the failed workload, with a Job between the two",
    schedule: {
      seed: 291765,
      objects: [{ name: "flags", restartDelay: 5 }],
      cronJob: { name: "check", reads: ["flags"], order: 1 },
      workloads: [
        { name: "api", reads: ["flags"] },
        { name: "cart", reads: ["flags"], order: 2 },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 1, do: "newImage", workload: "cart" },
        { after: 30, do: "newImage", workload: "cart" },
        { after: 5, do: "edit", object: "flags", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0", cart: "crash-1 good-0" },
      content: { api: "good-0", cart: "good-0" },
      replaced: { api: 0, cart: 3 },
      fewestReady: { api: 1, cart: 1 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a copy that is trying keeps its place through a pause",
    schedule: {
      seed: 285829,
      objects: [
        { name: "flags" },
        { name: "settings-1", namespace: "team-1" },
        { name: "settings-2", namespace: "team-2" },
        { name: "settings-3", namespace: "team-3" },
      ],
      shared: "settings",
      workloads: [
        { name: "app-1", reads: ["settings-1"], namespace: "team-1" },
        { name: "app-3", reads: ["settings-3"], namespace: "team-3" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings-1", value: "unready-2" },
        { after: 0, do: "edit", object: "settings-3", value: "unready-2" },
        { after: 5, do: "pause" },
        { after: 122, do: "resume" },
        { after: 109, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { "app-1": "unready-2", "app-3": "good-0" },
      content: { "app-1": "good-last", "app-3": "good-last" },
      replaced: { "app-1": 2, "app-3": 1 },
      fewestReady: { "app-1": 0, "app-3": 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted RestartPaused",
    },
  },
  {
    name: "new content goes first to the workload that the last edit broke",
    schedule: {
      seed: 276373,
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [
        { name: "api", reads: ["settings"], reload: "http" },
        { name: "cart", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 30, do: "edit", object: "settings", value: "crash-2" },
        { after: 1, do: "newImage", workload: "cart" },
        { after: 5, do: "edit", object: "settings", value: "fade-3@cart" },
        { after: 30, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "fade-3@cart", cart: "fade-3@cart" },
      content: { api: "good-last", cart: "good-last" },
      replaced: { api: 0, cart: 3 },
      fewestReady: { api: 1, cart: 0 },
      warnings: "DowntimeExpected ReloadFailed ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a revert lets a rollout finish once its new Pods hold the content",
    schedule: {
      seed: 191535,
      strategy: "rollout",
      objects: [
        { name: "settings", restartDelay: 5 },
        { name: "flags", noCanary: true, restartDelay: 30 },
      ],
      workloads: [
        { name: "web", reads: ["settings", "flags"], minReadySeconds: 20 },
        { name: "api", reads: ["settings", "flags"], noProbe: true },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-1" },
        { after: 600, do: "edit", object: "flags", value: "unready-2" },
        { after: 30, do: "edit", object: "settings", value: "crash-3@check" },
        { after: 16, do: "edit", object: "settings", value: "good-0" },
        { after: 0, do: "edit", object: "flags", value: "good-1" },
      ],
    },
    outcome: {
      afterSteps: { web: "crash-3@check good-0 good-1 unready-2", api: "crash-3@check unready-2" },
      content: { web: "good-0 good-1", api: "good-0 good-1" },
      replaced: { web: 3, api: 3 },
      fewestReady: { web: 1, api: 0 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a workload is held for another object's halt, though it has refused an earlier edit",
    schedule: {
      seed: 348031,
      objects: [{ name: "settings" }, { name: "flags", restartDelay: 5 }],
      workloads: [
        { name: "web", reads: ["settings", "flags"], reload: "exec" },
        { name: "api", reads: ["flags"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 0, do: "scale", workload: "api", replicas: 0 },
        { after: 30, do: "edit", object: "flags", value: "good-0" },
        { after: 1, do: "edit", object: "flags", value: "crash-1", event: "lost" },
        { after: 1, do: "scale", workload: "api", replicas: 1 },
        { after: 30, do: "edit", object: "settings", value: "good-2" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "crash-1" },
      content: { web: "good-2 good-last", api: "good-last" },
      replaced: { web: 0, api: 2 },
      fewestReady: { web: 1, api: 0 },
      warnings: "DowntimeExpected ReloadFailed ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a slow canary keeps its place when another object's restart replaces its new Pod",
    schedule: {
      seed: 350914,
      strategy: "auto",
      cap: 1,
      objects: [{ name: "settings" }, { name: "routes" }],
      workloads: [
        { name: "web", reads: ["settings", "routes"], init: 200 },
        { name: "cart", reads: ["routes"], kind: "StatefulSet" },
      ],
      steps: [
        { after: 0, do: "edit", object: "routes", value: "brief-100" },
        { after: 120, do: "edit", object: "settings", value: "missing-1" },
        { after: 0, do: "edit", object: "settings", value: "good-0" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", cart: "good-0" },
      content: { web: "good-0 good-last", cart: "good-last" },
      replaced: { web: 3, cart: 1 },
      fewestReady: { web: 1, cart: 0 },
      warnings: "DowntimeExpected ReplacementPending",
    },
  },
  {
    name: "a StatefulSet that is scaled up onto a new value is its canary, though it lacks the later Pods",
    schedule: {
      seed: 372261,
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [
        { name: "api", reads: ["settings"] },
        { name: "cart", reads: ["settings"], kind: "StatefulSet", replicas: 3 },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 0, do: "scale", workload: "cart", replicas: 0 },
        { after: 1, do: "scale", workload: "cart", replicas: 3 },
        { after: 5, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0", cart: "crash-1 good-0" },
      content: { api: "good-0", cart: "good-0" },
      replaced: { api: 0, cart: 3 },
      fewestReady: { api: 1, cart: 1 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a broken workload stays the canary when an instance dies before its first write",
    schedule: {
      seed: 405445,
      objects: [{ name: "flags" }],
      workloads: [
        { name: "api", reads: ["flags"] },
        { name: "cart", reads: ["flags"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 30, do: "kill", writes: 3 },
        { after: 2, do: "edit", object: "flags", value: "crash-2" },
        { after: 204, do: "edit", object: "flags", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "crash-2", cart: "good-0" },
      content: { api: "good-0", cart: "good-0" },
      replaced: { api: 3, cart: 0 },
      fewestReady: { api: 0, cart: 1 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a canary keeps its turn ahead of an unhealthy workload when an instance dies before its first write",
    schedule: {
      seed: 401213,
      objects: [{ name: "settings" }, { name: "routes" }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 2, reload: "http", restartOnChange: true },
        { name: "api", reads: ["settings"], restartOnChange: true },
      ],
      steps: [
        { after: 0, do: "kill", writes: 3 },
        { after: 0, do: "edit", object: "settings", value: "unready-2" },
        { do: "crashLoop", workload: "web", seconds: 200, after: 0 },
        { after: 453, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 unready-2", api: "unready-2" },
      content: { web: "good-0", api: "good-0" },
      replaced: { web: 0, api: 2 },
      fewestReady: { web: 1, api: 0 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
];

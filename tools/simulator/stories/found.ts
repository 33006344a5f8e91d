import type { Story } from "../story.ts";

/** Failures that the simulator has found, shrunk. */
export const FOUND: Story[] = [
  {
    name: "a halt stands when the crashing canary is scaled to zero",
    schedule: {
      seed: 1374,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"] },
        { name: "api", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-2" },
        { after: 5, do: "scale", workload: "api", replicas: 0 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "" },
      content: { web: "good-last", api: "" },
      replaced: { web: 1, api: 2 },
      fewestReady: { web: 0, api: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a halt stands when the crashing canary is deleted",
    schedule: {
      seed: 1312,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "api", reads: ["settings"] },
        { name: "search", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-5@api" },
        { after: 5, do: "deleteWorkload", workload: "api" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "", search: "good-0" },
      content: { api: "", search: "good-last" },
      replaced: { api: 2, search: 1 },
      fewestReady: { api: 0, search: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a restart does not complete when its only, crashing workload is scaled to zero",
    schedule: {
      seed: 181,
      objects: [{ name: "flags" }],
      workloads: [{ name: "web", reads: ["flags"] }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 5, do: "scale", workload: "web", replicas: 0 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "" },
      content: { web: "" },
      replaced: { web: 2 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected ReplacementFailing",
    },
  },
  {
    name: "a workload stays held for another object when the halted one gets a second bad value",
    schedule: {
      seed: 2236,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "web", reads: ["settings", "flags"] },
        { name: "cart", reads: ["flags"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 5, do: "edit", object: "settings", value: "good-2" },
        { after: 0, do: "edit", object: "flags", value: "unready-3", event: "lost" },
        { after: 30, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", cart: "unready-3" },
      content: { web: "good-2 good-last", cart: "good-last" },
      replaced: { web: 1, cart: 3 },
      fewestReady: { web: 0, cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a good change goes in once the bad one of the same release is reverted",
    schedule: {
      seed: 153,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [{ name: "api", reads: ["settings", "flags"] }],
      steps: [
        { after: 600, do: "edit", object: "settings", value: "good-3" },
        { after: 0, do: "edit", object: "flags", value: "missing-4" },
        { after: 5, do: "edit", object: "flags", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0" },
      content: { api: "good-0 good-3" },
      replaced: { api: 1 },
      fewestReady: { api: 1 },
      warnings: "MissingKey",
    },
  },
  {
    name: "a Pod that finds no node, and is removed again, does not halt a change that waits for its window",
    schedule: {
      seed: 417,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], replicas: 2, window: true }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 5, do: "room", free: 0 },
        { after: 0, do: "scale", workload: "web", replicas: 3 },
        { after: 404, do: "scale", workload: "web", replicas: 2 },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0" },
      content: { web: "good-1" },
      replaced: { web: 3 },
      fewestReady: { web: 1 },
      warnings: "DowntimeExpected ReplacementPending",
    },
  },
  {
    name: "other objects go on once a halted one is deleted",
    schedule: {
      seed: 206,
      objects: [{ name: "flags" }, { name: "routes" }],
      workloads: [
        { name: "web", reads: ["flags", "routes"] },
        { name: "api", reads: ["routes"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "routes", value: "missing-1" },
        { after: 5, do: "retire", object: "routes" },
        { after: 5, do: "edit", object: "flags", value: "good-4" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "" },
      content: { web: "good-4", api: "" },
      replaced: { web: 2, api: 1 },
      fewestReady: { web: 0, api: 1 },
      warnings: "DowntimeExpected MissingKey ObjectMissing",
    },
  },
  {
    name: "a workload that finishes and then crashes halts one that waits at a gate",
    schedule: {
      seed: 724,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "api", reads: ["settings"], interval: 600 },
        { name: "cart", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-3" },
        { after: 184, do: "edit", object: "settings", value: "late-4" },
        { after: 432, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-3", cart: "late-4" },
      content: { api: "good-last", cart: "good-last" },
      replaced: { api: 2, cart: 3 },
      fewestReady: { api: 0, cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "Pods that fail just after the restart's end are reported",
    schedule: {
      seed: 10,
      objects: [{ name: "settings" }],
      workloads: [{ name: "cart", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "fade-2" },
        { after: 600, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { cart: "fade-2" },
      content: { cart: "good-last" },
      replaced: { cart: 2 },
      fewestReady: { cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing",
    },
  },
  {
    name: "a fix passes the interval when Pods fail just after the restart's end",
    schedule: {
      seed: 380,
      objects: [{ name: "flags" }],
      workloads: [{ name: "web", reads: ["flags"], interval: 3600 }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "fade-1" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "fade-1" },
      content: { web: "good-last" },
      replaced: { web: 2 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a fix passes a closed window",
    schedule: {
      seed: 626,
      objects: [{ name: "flags" }],
      workloads: [{ name: "api", reads: ["flags"], window: true }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "fade-1" },
        { after: 0, do: "scale", workload: "api", replicas: 3 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "fade-1 good-0" },
      content: { api: "good-last" },
      replaced: { api: 3 },
      fewestReady: { api: 1 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a fix does not wait for the probes of a Pod that has never been Ready",
    schedule: {
      seed: 144,
      objects: [{ name: "settings" }],
      workloads: [{ name: "cart", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { after: 5, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { cart: "unready-1" },
      content: { cart: "good-0" },
      replaced: { cart: 2 },
      fewestReady: { cart: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a Pod that waits for the room of the one it replaces is not failing",
    schedule: {
      seed: 3,
      objects: [{ name: "settings" }],
      workloads: [{ name: "api", reads: ["settings"], stop: 5 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-2" },
        { after: 0, do: "room", free: 0 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "" },
      content: { api: "good-2" },
      replaced: { api: 1 },
      fewestReady: { api: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a slow init container is not failing",
    schedule: {
      seed: 24,
      objects: [{ name: "settings" }],
      workloads: [{ name: "api", reads: ["settings"], init: 75 }],
      steps: [{ after: 0, do: "edit", object: "settings", value: "good-2" }],
    },
    outcome: {
      afterSteps: { api: "good-0" },
      content: { api: "good-2" },
      replaced: { api: 1 },
      fewestReady: { api: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a Pod may take 11 minutes to start if its probe allows 30",
    schedule: {
      seed: 34,
      strategy: "auto",
      objects: [{ name: "flags" }],
      workloads: [{ name: "api", reads: ["flags"], startUp: 660 }],
      steps: [{ after: 0, do: "edit", object: "flags", value: "good-2" }],
    },
    outcome: {
      afterSteps: { api: "good-0" },
      content: { api: "good-2" },
      replaced: { api: 1 },
      fewestReady: { api: 1 },
      warnings: "",
    },
  },
  {
    name: "the old Pod stays when a sidecar with no probe exits on a bad value",
    schedule: {
      seed: 1089,
      strategy: "auto",
      objects: [{ name: "settings" }],
      workloads: [{ name: "api", reads: ["settings"], replicas: 2, maxUnavailable: 1, sidecar: "plain" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "brief-2" },
        { after: 30, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "brief-2 good-0" },
      content: { api: "good-last" },
      replaced: { api: 3 },
      fewestReady: { api: 2 },
      warnings: "ReplacementFailing",
    },
  },
  {
    name: "a Pod is left running when a key that it requires is renamed",
    schedule: {
      seed: 20,
      objects: [{ name: "settings", restartDelay: 5 }],
      workloads: [{ name: "api", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "missing-1" },
        { after: 30, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0" },
      content: { api: "good-last" },
      replaced: { api: 1 },
      fewestReady: { api: 0 },
      warnings: "DowntimeExpected MissingKey",
    },
  },
  {
    name: "a fix reaches a StatefulSet all of whose Pods are broken",
    schedule: {
      seed: 86,
      objects: [{ name: "flags" }],
      workloads: [{ name: "api", reads: ["flags"], kind: "StatefulSet", replicas: 2 }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "fade-1" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "fade-1" },
      content: { api: "good-last" },
      replaced: { api: 4 },
      fewestReady: { api: 0 },
      warnings: "",
    },
  },
  {
    name: "a fix by rollout reaches a StatefulSet's broken Pod",
    schedule: {
      seed: 654,
      strategy: "rollout",
      objects: [{ name: "settings" }],
      workloads: [{ name: "api", reads: ["settings"], kind: "StatefulSet" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { after: 0, do: "deletePod", workload: "api" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "unready-1" },
      content: { api: "good-last" },
      replaced: { api: 2 },
      fewestReady: { api: 0 },
      warnings: "",
    },
  },
  {
    name: "a restart that another object's halt holds goes on saying so",
    schedule: {
      seed: 360,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "web", reads: ["settings", "flags"] },
        { name: "api", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-1", event: "lost" },
        { after: 0, do: "edit", object: "settings", value: "crash-3" },
        { after: 4794, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "crash-3" },
      content: { web: "good-1 good-last", api: "good-last" },
      replaced: { web: 1, api: 3 },
      fewestReady: { web: 0, api: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted RestartStalled",
    },
  },
  {
    name: "a reverted object that was blamed for another's bad value is cleared by the Pod that it spared",
    schedule: {
      seed: 2553,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }, { name: "routes" }],
      workloads: [
        { name: "api", reads: ["flags", "routes"] },
        { name: "cart", reads: ["settings", "flags"] },
      ],
      steps: [
        { after: 0, do: "scale", workload: "cart", replicas: 5 },
        { after: 0, do: "edit", object: "settings", value: "brief-3" },
        { after: 0, do: "edit", object: "routes", value: "unready-4" },
        { after: 0, do: "edit", object: "flags", value: "crash-5" },
        { after: 1, do: "edit", object: "flags", value: "good-0" },
        { after: 120, do: "edit", object: "routes", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0 unready-4", cart: "brief-3 good-0" },
      content: { api: "good-0", cart: "good-0 good-last" },
      replaced: { api: 2, cart: 15 },
      fewestReady: { api: 1, cart: 1 },
      warnings: "ReplacementFailing",
    },
  },
  {
    name: "the next canary is the workload that the last content broke, though it is Ready between crashes",
    schedule: {
      seed: 8803,
      strategy: "auto",
      cap: 1,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "api", reads: ["settings"], replicas: 4, noProbe: true, pull: 20 },
        { name: "cart", reads: ["settings"] },
        { name: "search", reads: ["settings"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "late-4" },
        { after: 150, do: "scale", workload: "api", replicas: 0 },
        { after: 0, do: "edit", object: "settings", value: "fade-5" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "", cart: "fade-5", search: "fade-5 good-0" },
      content: { api: "", cart: "good-last", search: "good-last" },
      replaced: { api: 7, cart: 2, search: 2 },
      fewestReady: { api: 0, cart: 1, search: 1 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a fix reaches a StatefulSet's broken Pod while the Pods above it are missing",
    schedule: {
      seed: 241,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], kind: "StatefulSet", strategy: "rollout" }],
      steps: [
        { after: 0, do: "scale", workload: "web", replicas: 0 },
        { after: 5, do: "scale", workload: "web", replicas: 2 },
        { after: 0, do: "edit", object: "settings", value: "unready-2" },
        { after: 5, do: "edit", object: "settings", value: "good-1" },
      ],
    },
    outcome: {
      afterSteps: { web: "unready-2" },
      content: { web: "good-1" },
      replaced: { web: 2 },
      fewestReady: { web: 0 },
      warnings: "",
    },
  },
  {
    name: "several broken Pods under a budget are replaced one after another, not over and over",
    schedule: {
      seed: 320,
      twin: true,
      strategy: "auto",
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], replicas: 3, maxSurge: 1, budget: { maxUnavailable: 0 } },
      ],
      steps: [
        { after: 240, do: "edit", object: "settings", value: "fade-1" },
        { after: 1, do: "edit", object: "settings", value: "good-2" },
        { after: 2799, do: "edit", object: "settings", value: "fade-1" },
        { after: 220, do: "edit", object: "settings", value: "good-3" },
        { after: 92, do: "wait" },
        { after: 7200, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-3" },
      content: { web: "good-3" },
      replaced: { web: 10 },
      fewestReady: { web: 0 },
      warnings: "ReplacementFailing",
    },
  },
  {
    name: "another object's restart does not carry a value that has failed in another namespace",
    schedule: {
      seed: 709,
      objects: [{ name: "settings" }, { name: "flags" }, { name: "settings-1", namespace: "team-1" }],
      shared: "settings",
      workloads: [
        { name: "api", reads: ["settings", "flags"] },
        { name: "app-1", reads: ["settings-1"], namespace: "team-1" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings-1", value: "crash-1" },
        { after: 5, do: "edit", object: "settings", value: "crash-1" },
        { after: 40, do: "edit", object: "flags", value: "good-2" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0", "app-1": "crash-1" },
      content: { api: "good-2 good-last", "app-1": "good-last" },
      replaced: { api: 1, "app-1": 2 },
      fewestReady: { api: 0, "app-1": 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a Pod that has loaded a bad value because the fix's files were late is called again",
    schedule: {
      seed: 1781,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { after: 5, do: "edit", object: "settings", value: "good-0", filesAfter: 10 },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0" },
      content: { web: "good-0" },
      replaced: { web: 0 },
      fewestReady: { web: 0 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a first Pod that fails on the content before, with its call still to come, is called",
    schedule: {
      seed: 2951,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], reload: "http" }],
      steps: [
        { after: 0, do: "scale", workload: "web", replicas: 0 },
        { after: 0, do: "kill", writes: 7 },
        { after: 0, do: "editUnread", object: "settings" },
        { after: 5, do: "edit", object: "settings", value: "fade-2" },
        { after: 2, do: "scale", workload: "web", replicas: 2 },
        { after: 5, do: "edit", object: "settings", value: "good-3" },
        { after: 30, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "fade-2" },
      content: { web: "good-3" },
      replaced: { web: 1 },
      fewestReady: { web: 0 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a first Pod that fails before its reload has begun is not blamed on the change",
    schedule: {
      seed: 2951,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], reload: "http" },
        { name: "api", reads: ["settings"], window: true },
      ],
      steps: [
        { after: 0, do: "scale", workload: "web", replicas: 0 },
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 5, do: "kill", writes: 7 },
        { after: 0, do: "editUnread", object: "settings" },
        { after: 5, do: "edit", object: "settings", value: "fade-2" },
        { after: 2, do: "scale", workload: "web", replicas: 2 },
        { after: 5, do: "edit", object: "settings", value: "good-3" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "fade-2", api: "good-0" },
      content: { web: "good-3", api: "good-3" },
      replaced: { web: 1, api: 1 },
      fewestReady: { web: 0, api: 0 },
      warnings: "DowntimeExpected ReloadFailed RestartHalted",
    },
  },
  {
    name: "a fix whose files are late reaches a Pod that the bad value made unready",
    schedule: {
      seed: 4581,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { after: 30, do: "edit", object: "settings", value: "good-3", filesAfter: 110 },
      ],
    },
    outcome: {
      afterSteps: { web: "unready-1" },
      content: { web: "good-3" },
      replaced: { web: 0 },
      fewestReady: { web: 0 },
      warnings: "",
    },
  },
  {
    name: "an edit that concerns no Pod keeps the recheck",
    schedule: {
      seed: 6411,
      objects: [{ name: "flags" }],
      workloads: [{ name: "web", reads: ["flags"], reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-1" },
        { after: 5, do: "edit", object: "flags", value: "good-0", filesAfter: 110 },
        { after: 18, do: "editUnread", object: "flags" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-0" },
      replaced: { web: 0 },
      fewestReady: { web: 1 },
      warnings: "",
    },
  },
  {
    name: "a retry past a budget detaches a failing Pod once",
    schedule: {
      seed: 6203,
      strategy: "auto",
      instances: 3,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["settings", "flags"], budget: { maxUnavailable: 1 } },
        { name: "search", reads: ["settings", "flags"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "brief-1" },
        { after: 112, do: "edit", object: "flags", value: "missing-2" },
        { after: 86, do: "retire", object: "flags" },
        { after: 120, do: "edit", object: "flags", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "brief-1", search: "brief-1" },
      content: { api: "good-last", search: "good-last" },
      replaced: { api: 3, search: 4 },
      fewestReady: { api: 0, search: 0 },
      warnings: "MissingKey ObjectMissing ReplacementFailing",
    },
  },
  {
    name: "a first Pod that fell before its call is still called",
    schedule: {
      seed: 9807,
      cap: 1,
      objects: [{ name: "settings" }, { name: "flags" }],
      cronJob: { name: "check", reads: ["settings"], order: -1 },
      workloads: [
        { name: "api", reads: ["settings"], pull: 200, reload: "http" },
        { name: "cart", reads: ["flags"], replicas: 2, minReadySeconds: 20 },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 0, do: "killContainer", workload: "api" },
        { after: 0, do: "edit", object: "flags", value: "good-2" },
        { after: 5, do: "deletePod", workload: "api" },
        { after: 13, do: "kill", writes: 7 },
        { after: 9, do: "edit", object: "settings", value: "brief-3" },
        { after: 189, do: "edit", object: "settings", value: "good-1" },
      ],
    },
    outcome: {
      afterSteps: { api: "brief-3", cart: "good-2" },
      content: { api: "good-1", cart: "good-2" },
      replaced: { api: 2, cart: 2 },
      fewestReady: { api: 0, cart: 1 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a container that is killed before its reload halts no copy for long",
    schedule: {
      seed: 9899,
      objects: [{ name: "settings" }, { name: "settings-1", namespace: "team-1" }],
      shared: "settings",
      workloads: [
        { name: "cart", reads: ["settings"] },
        { name: "app-1", reads: ["settings-1"], namespace: "team-1", reload: "watch" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings-1", value: "good-4" },
        { after: 3, do: "killContainer", workload: "app-1" },
        { after: 0, do: "edit", object: "settings", value: "unready-5" },
        { after: 5, do: "edit", object: "settings", value: "good-4" },
      ],
    },
    outcome: {
      afterSteps: { cart: "unready-5", "app-1": "good-4" },
      content: { cart: "good-4", "app-1": "good-4" },
      replaced: { cart: 2, "app-1": 0 },
      fewestReady: { cart: 0, "app-1": 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "an edit during a recheck waits for the gates",
    schedule: {
      seed: 4021,
      objects: [{ name: "flags" }],
      workloads: [{ name: "web", reads: ["flags"], interval: 3600, reload: "http" }],
      steps: [
        { after: 3, do: "edit", object: "flags", value: "good-1" },
        { after: 233, do: "edit", object: "flags", value: "good-2" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-2" },
      replaced: { web: 0 },
      fewestReady: { web: 1 },
      warnings: "",
    },
  },
  {
    name: "a reload stays the canary when its instance dies in the call",
    schedule: {
      seed: 5971,
      objects: [{ name: "flags" }],
      workloads: [
        { name: "web", reads: ["flags"] },
        { name: "api", reads: ["flags"], reload: "http" },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-1" },
        { after: 3, do: "kill", writes: 2 },
        { after: 600, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "good-0" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 1, api: 0 },
      fewestReady: { web: 0, api: 1 },
      warnings: "DowntimeExpected ReloadFailed RestartHalted RestartStalled",
    },
  },
  {
    name: "an edit that another instance has stored is acted on at once",
    schedule: {
      seed: 3779,
      instances: 3,
      objects: [
        { name: "settings" },
        { name: "flags" },
        { name: "routes" },
        { name: "settings-1", namespace: "team-1" },
        { name: "settings-2", namespace: "team-2" },
        { name: "settings-3", namespace: "team-3" },
      ],
      shared: "settings",
      workloads: [
        { name: "web", reads: ["flags"], window: true },
        {
          name: "api",
          reads: ["settings", "flags"],
          kind: "StatefulSet",
          replicas: 2,
          strategy: "delete",
          pull: 20,
          stop: 5,
        },
        { name: "cart", reads: ["settings", "routes"], stop: 5 },
      ],
      steps: [
        { after: 4417, do: "edit", object: "flags", value: "unready-1@api" },
        { after: 19, do: "edit", object: "routes", value: "good-2" },
        { after: 24, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "good-0 unready-1@api", cart: "good-0 good-2" },
      content: { web: "good-last", api: "good-0 good-last", cart: "good-0 good-2" },
      replaced: { web: 1, api: 3, cart: 1 },
      fewestReady: { web: 0, api: 0, cart: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a replacement that finds no node is reported after a failure too",
    schedule: {
      seed: 9859,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "cart", reads: ["settings", "flags"], replicas: 2 },
        { name: "app-1", reads: [], namespace: "team-1" },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "unready-1" },
        { after: 5, do: "edit", object: "settings", value: "good-2" },
        { after: 5, do: "room", free: 0 },
        { after: 0, do: "scale", workload: "app-1", replicas: 4 },
        { after: 600, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { cart: "good-0", "app-1": "" },
      content: { cart: "good-2 good-last", "app-1": "" },
      replaced: { cart: 5, "app-1": 0 },
      fewestReady: { cart: 1, "app-1": 1 },
      warnings: "DowntimeExpected ReplacementFailing ReplacementPending RestartHalted RestartStalled",
    },
  },
  {
    name: "a revert that spares every stale Pod is not blamed for the value before",
    schedule: {
      seed: 16418,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [{ name: "api", reads: ["settings", "flags"], replicas: 2, init: 75 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 1, do: "restart", object: "settings" },
        { after: 120, do: "edit", object: "flags", value: "good-2" },
        { after: 5, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0" },
      content: { api: "good-0 good-2" },
      replaced: { api: 5 },
      fewestReady: { api: 1 },
      warnings: "DowntimeExpected ReplacementFailing",
    },
  },
  {
    name: "a Job that has failed does not halt the workload that it waits for",
    schedule: {
      seed: 15937,
      objects: [{ name: "settings" }, { name: "flags" }],
      cronJob: { name: "check", reads: ["settings", "flags"], order: 1 },
      workloads: [{ name: "web", reads: ["settings", "flags"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "late-5" },
        { after: 0, do: "edit", object: "flags", value: "good-6", event: "late" },
        { after: 120, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-6 late-5" },
      content: { web: "good-6 good-last" },
      replaced: { web: 2 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected JobFailed RestartHalted",
    },
  },
  {
    name: "a DaemonSet's Pod that has waited for room is not taken for stranded",
    schedule: {
      seed: 15154,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "api", reads: ["settings"], replicas: 2 },
        { name: "cart", reads: ["settings"], kind: "DaemonSet" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "unready-1" },
        { after: 0, do: "room", free: 0 },
        { after: 0, do: "scale", workload: "api", replicas: 3 },
        { after: 30, do: "scale", workload: "api", replicas: 2 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0", cart: "unready-1" },
      content: { api: "good-last", cart: "good-last" },
      replaced: { api: 3, cart: 2 },
      fewestReady: { api: 1, cart: 0 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a retry whose Pod is briefly available is not repeated at once",
    schedule: {
      seed: 37725,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["flags"] },
        { name: "cart", reads: ["flags"], noProbe: true },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "brief-3" },
        { after: 8550, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "brief-3", cart: "brief-3" },
      content: { api: "good-last", cart: "good-last" },
      replaced: { api: 4, cart: 4 },
      fewestReady: { api: 0, cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartStalled",
    },
  },
  {
    name: "a failing workload does not wait for the lower order that it halts",
    schedule: {
      seed: 48321,
      objects: [{ name: "flags" }, { name: "routes" }],
      workloads: [
        { name: "api", reads: ["flags", "routes"], strategy: "surge", order: 1 },
        { name: "cart", reads: ["flags"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "routes", value: "crash-1" },
        { after: 5, do: "edit", object: "flags", value: "good-2" },
        { after: 5, do: "edit", object: "routes", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "crash-1 good-0 good-2", cart: "good-2" },
      content: { api: "good-0 good-2", cart: "good-2" },
      replaced: { api: 3, cart: 1 },
      fewestReady: { api: 1, cart: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "under delete, a second edit waits for its Job too",
    schedule: {
      seed: 22797,
      objects: [{ name: "settings" }],
      cronJob: { name: "check", reads: ["settings"], order: -1 },
      workloads: [{ name: "cart", reads: ["settings"], strategy: "delete", pull: 75 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 30, do: "kill", writes: 2 },
        { after: 0, do: "edit", object: "settings", value: "good-3" },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { cart: "" },
      content: { cart: "good-3" },
      replaced: { cart: 2 },
      fewestReady: { cart: 0 },
      warnings: "",
    },
  },
  {
    name: "a retry waits for the Job that checks the content",
    schedule: {
      seed: 37995,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }],
      cronJob: { name: "check", reads: ["settings", "flags"], takes: 120 },
      workloads: [{ name: "web", reads: ["settings"], minReady: 60, order: 2 }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { after: 149, do: "edit", object: "flags", value: "good-2" },
        { after: 3, do: "edit", object: "settings", value: "unready-3" },
        { after: 9718, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 unready-3" },
      content: { web: "good-last" },
      replaced: { web: 5 },
      fewestReady: { web: 1 },
      warnings: "JobFailed ReplacementFailing RestartHalted RestartStalled",
    },
  },
  {
    name: "a recheck reports a Pod that is Ready between crashes",
    schedule: {
      seed: 20021,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"], reload: "http" }],
      steps: [
        { after: 30, do: "edit", object: "settings", value: "late-3@web" },
        { after: 1507, do: "edit", object: "settings", value: "good-1" },
      ],
    },
    outcome: {
      afterSteps: { web: "late-3@web" },
      content: { web: "good-1" },
      replaced: { web: 1 },
      fewestReady: { web: 0 },
      warnings: "ReloadFailed RestartStalled",
    },
  },
  {
    name: "two restarts with nothing to do do not take turns at a slot",
    schedule: {
      seed: 20638,
      strategy: "rollout",
      cap: 1,
      objects: [{ name: "settings" }, { name: "flags" }, { name: "routes" }],
      workloads: [
        { name: "web", reads: ["flags", "routes"] },
        { name: "api", reads: ["settings"], startUp: 660 },
        { name: "cart", reads: ["settings"], replicas: 2 },
      ],
      steps: [
        { after: 0, do: "edit", object: "routes", value: "good-1" },
        { after: 0, do: "restart", object: "settings" },
        { after: 0, do: "edit", object: "flags", value: "crash-2" },
        { after: 1800, do: "restart", object: "flags" },
      ],
    },
    outcome: {
      afterSteps: { web: "crash-2 good-0 good-1", api: "good-0", cart: "good-0" },
      content: { web: "good-1 good-last", api: "good-0", cart: "good-0" },
      replaced: { web: 2, api: 1, cart: 2 },
      fewestReady: { web: 1, api: 1, cart: 2 },
      warnings: "ReplacementFailing RestartHalted RestartStalled RolloutFailed",
    },
  },
  {
    name: "a value that passed only because its files were late is tried again",
    schedule: {
      seed: 29173,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"], reload: "http" },
        { name: "cart", reads: ["settings"], replicas: 2, reload: "http" },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1", filesAfter: 10 },
        { after: 30, do: "edit", object: "settings", value: "unready-2" },
        { after: 120, do: "edit", object: "settings", value: "crash-1" },
        { after: 5, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", cart: "good-0 unready-2" },
      content: { web: "good-0", cart: "good-0" },
      replaced: { web: 0, cart: 0 },
      fewestReady: { web: 1, cart: 1 },
      warnings: "ReloadFailed RestartHalted",
    },
  },
  {
    name: "a restart that follows a cancel keeps to the interval",
    schedule: {
      seed: 30503,
      objects: [{ name: "settings" }],
      workloads: [
        { name: "web", reads: ["settings"] },
        { name: "api", reads: ["settings"], budget: { maxUnavailable: 0 }, interval: 3600 },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-2" },
        { after: 5, do: "cancel", object: "settings" },
      ],
    },
    outcome: {
      afterSteps: { web: "crash-2", api: "good-0" },
      content: { web: "good-last", api: "good-last" },
      replaced: { web: 2, api: 1 },
      fewestReady: { web: 0, api: 0 },
      warnings: "BudgetBlocked DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a container that is killed after a reload does not open the interval",
    schedule: {
      seed: 38047,
      objects: [{ name: "flags" }],
      workloads: [{ name: "web", reads: ["flags"], interval: 3600, reload: "http" }],
      steps: [
        { after: 0, do: "kill", writes: 6 },
        { after: 0, do: "edit", object: "flags", value: "good-2" },
        { after: 30, do: "editUnread", object: "flags" },
        { after: 160, do: "killContainer", workload: "web" },
        { after: 7, do: "killContainer", workload: "web" },
        { after: 120, do: "edit", object: "flags", value: "good-5" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-2" },
      content: { web: "good-5" },
      replaced: { web: 0 },
      fewestReady: { web: 0 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a reload that meets a rollout keeps to the cap",
    schedule: {
      seed: 47187,
      cap: 1,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "web", reads: ["flags"] },
        { name: "api", reads: ["settings", "flags"], readinessGate: 75, reload: "watch" },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-1" },
        { after: 0, do: "retire", object: "settings" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0", api: "good-0" },
      content: { web: "good-1", api: "good-1" },
      replaced: { web: 1, api: 1 },
      fewestReady: { web: 0, api: 1 },
      warnings: "DowntimeExpected",
    },
  },
  {
    name: "a Pod that finds no node is reported while a budget blocks the restart",
    schedule: {
      seed: 30129,
      objects: [{ name: "settings-1", namespace: "team-1" }],
      workloads: [{ name: "app-1", reads: ["settings-1"], budget: { minAvailable: 1 }, namespace: "team-1" }],
      steps: [
        { after: 0, do: "edit", object: "settings-1", value: "good-1" },
        { after: 0, do: "room", free: 0 },
        { after: 5, do: "scale", workload: "app-1", replicas: 2 },
        { after: 600, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { "app-1": "good-0" },
      content: { "app-1": "good-1" },
      replaced: { "app-1": 1 },
      fewestReady: { "app-1": 1 },
      warnings: "BudgetBlocked DowntimeExpected ReplacementPending RestartStalled",
    },
  },
  {
    name: "a restart does not complete when the Pod that failed is scaled away",
    schedule: {
      seed: 32111,
      objects: [{ name: "settings" }],
      workloads: [{ name: "api", reads: ["settings"], reload: "http" }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-2", filesAfter: 10 },
        { after: 5, do: "scale", workload: "api", replicas: 2 },
        { after: 5, do: "scale", workload: "api", replicas: 1 },
        { after: 30, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0" },
      content: { api: "good-0" },
      replaced: { api: 1 },
      fewestReady: { api: 1 },
      warnings: "ReloadFailed",
    },
  },
  {
    name: "a cancel does not run the Job of another object twice",
    schedule: {
      seed: 34215,
      objects: [{ name: "settings" }, { name: "flags" }],
      cronJob: { name: "check", reads: ["settings", "flags"] },
      workloads: [{ name: "api", reads: ["settings"] }],
      steps: [
        { after: 5, do: "edit", object: "flags", value: "good-2", event: "lost" },
        { after: 30, do: "edit", object: "settings", value: "crash-3@api" },
        { after: 5, do: "cancel", object: "settings" },
        { after: 198, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "crash-3@api" },
      content: { api: "good-last" },
      replaced: { api: 2 },
      fewestReady: { api: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a restart that was queued tells of its end, after its workload has gone and a further edit",
    schedule: {
      seed: 180562,
      objects: [{ name: "settings", namedBy: "workloads" }],
      workloads: [{ name: "web", reads: ["settings"], window: true, restartOnChange: true }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "crash-1" },
        { after: 5, do: "deleteWorkload", workload: "web" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0" },
      content: { web: "" },
      replaced: { web: 1 },
      fewestReady: { web: 0 },
      warnings: "",
    },
  },
  {
    name: "a finished workload whose Lease was lost in a race is read again",
    schedule: {
      seed: 191764,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [
        { name: "api", reads: ["settings"], readsExtra: true },
        { name: "cart", reads: ["settings", "flags"], recreate: true },
      ],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "missing-1" },
        { after: 0, do: "editExtra", object: "settings", value: "3" },
        { after: 5, do: "edit", object: "flags", value: "missing-3" },
        { after: 0, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0", cart: "good-0" },
      content: { api: "good-0", cart: "good-0 good-last" },
      replaced: { api: 1, cart: 1 },
      fewestReady: { api: 1, cart: 0 },
      warnings: "MissingKey",
    },
  },
  {
    name: "a restart that waits over an hour for another object's Job goes on saying so",
    schedule: {
      seed: 243485,
      objects: [{ name: "settings" }, { name: "flags" }, { name: "routes" }],
      cronJob: { name: "check", reads: ["settings", "routes"], order: -1 },
      workloads: [{ name: "cart", reads: ["settings", "flags"], replicas: 2 }],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "good-1" },
        { after: 0, do: "edit", object: "routes", value: "brief-2" },
        { after: 5, do: "edit", object: "settings", value: "good-3" },
        { after: 5, do: "edit", object: "flags", value: "good-0" },
        { after: 0, do: "deletePod", workload: "cart" },
        { after: 6496, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { cart: "good-0 good-1 good-3" },
      content: { cart: "good-0 good-3" },
      replaced: { cart: 4 },
      fewestReady: { cart: 1 },
      warnings: "DowntimeExpected JobFailed RestartHalted RestartStalled",
    },
  },
  {
    name: "two objects that both reload put back the Pod that one of them had detached",
    schedule: {
      seed: 248354,
      strategy: "auto",
      objects: [{ name: "settings" }, { name: "flags" }, { name: "routes" }],
      workloads: [
        {
          name: "web",
          reads: ["settings", "flags", "routes"],
          replicas: 4,
          reload: "exec",
          restartOnChange: true,
        },
      ],
      steps: [
        { after: 0, do: "mute", workload: "web", seconds: 100000, as: "ECONNREFUSED" },
        { after: 0, do: "edit", object: "settings", value: "unready-5" },
        { after: 202, do: "edit", object: "routes", value: "good-6" },
        { after: 0, do: "retire", object: "flags" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-0 unready-5" },
      content: { web: "good-6 good-last" },
      replaced: { web: 5 },
      fewestReady: { web: 3 },
      warnings: "ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a reload stays the canary when a budget keeps its Pod on a dead node",
    schedule: {
      seed: 257419,
      objects: [{ name: "routes" }],
      workloads: [
        { name: "web", reads: ["routes"], replicas: 5, budget: { maxUnavailable: 0 }, reload: "watch" },
        { name: "api", reads: ["routes"] },
      ],
      steps: [
        { after: 0, do: "edit", object: "routes", value: "crash-5" },
        { after: 3, do: "loseNode", workload: "web", seconds: 1200 },
        { after: 5, do: "wait" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0", web: "crash-5 good-0" },
      content: { api: "good-last", web: "good-last" },
      replaced: { api: 1, web: 1 },
      fewestReady: { api: 0, web: 3 },
      warnings: "BudgetBlocked DowntimeExpected ReloadFailed RestartHalted",
    },
  },
  {
    name: "a halt stands while the failed workload's retry has its Pods on their way",
    schedule: {
      seed: 260045,
      objects: [{ name: "settings" }, { name: "flags" }],
      cronJob: { name: "check", reads: ["flags"], order: 1 },
      workloads: [
        { name: "web", reads: ["flags"] },
        { name: "cart", reads: ["settings", "flags"], order: 2 },
      ],
      steps: [
        { after: 0, do: "edit", object: "flags", value: "crash-4", event: "late" },
        { after: 5, do: "scale", workload: "cart", replicas: 5 },
        { after: 319, do: "edit", object: "settings", value: "unready-2", event: "late" },
        { after: 5, do: "editExtra", object: "settings", value: "0" },
      ],
    },
    outcome: {
      afterSteps: { cart: "crash-4 good-0 unready-2", web: "good-0" },
      content: { cart: "good-last", web: "good-last" },
      replaced: { cart: 9, web: 1 },
      fewestReady: { cart: 1, web: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartHalted",
    },
  },
  {
    name: "a revert after a cancel leaves the cancelled key alone, whatever becomes of a key that nothing reads",
    schedule: {
      seed: 286593,
      objects: [{ name: "settings" }],
      workloads: [{ name: "cart", reads: ["settings"], readsExtra: true }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "missing-1" },
        { after: 0, do: "editExtra", object: "settings", value: "2" },
        { after: 0, do: "cancel", object: "settings" },
        { after: 0, do: "editUnread", object: "settings" },
        { after: 0, do: "edit", object: "settings", value: "good-0" },
      ],
    },
    outcome: {
      afterSteps: { cart: "good-0" },
      content: { cart: "good-0" },
      replaced: { cart: 0 },
      fewestReady: { cart: 1 },
      warnings: "",
    },
  },
  {
    name: "a workload whose broken Pod has gone still waits for its window",
    schedule: {
      seed: 288781,
      objects: [{ name: "settings" }, { name: "flags" }],
      workloads: [{ name: "api", reads: ["settings", "flags"], window: true, startUp: 660 }],
      steps: [
        { after: 0, do: "retire", object: "flags" },
        { after: 0, do: "deletePod", workload: "api" },
        { after: 5, do: "edit", object: "settings", value: "good-2" },
      ],
    },
    outcome: {
      afterSteps: { api: "good-0 missing" },
      content: { api: "good-2" },
      replaced: { api: 6 },
      fewestReady: { api: 0 },
      warnings: "DowntimeExpected ReplacementFailing RestartStalled",
    },
  },
  {
    name: "a Pod that crashes long after the recheck is not reported for a key that it does not read",
    schedule: {
      seed: 296991,
      objects: [{ name: "settings" }],
      workloads: [{ name: "web", reads: ["settings"] }],
      steps: [
        { after: 0, do: "edit", object: "settings", value: "good-1" },
        { do: "crashLoop", workload: "web", seconds: 900, after: 600 },
        { after: 0, do: "editExtra", object: "settings", value: "8" },
      ],
    },
    outcome: {
      afterSteps: { web: "good-1" },
      content: { web: "good-1" },
      replaced: { web: 1 },
      fewestReady: { web: 0 },
      warnings: "DowntimeExpected",
    },
  },
];

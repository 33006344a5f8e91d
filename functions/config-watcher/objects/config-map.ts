import type { WatchedKind } from "./watched-kind.ts";

export const configMap: WatchedKind = {
  type: { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps", namespaced: true },
  isConfidential: false,
  isEncoded: false,
  inEnv: (source) => source.configMapKeyRef,
  inEnvFrom: (source) => source.configMapRef,
  inVolume: (volume) => volume.configMap,
  inProjection: (source) => source.configMap,
};

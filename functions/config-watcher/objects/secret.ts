import type { WatchedKind } from "./watched-kind.ts";

export const secret: WatchedKind = {
  type: { apiVersion: "v1", kind: "Secret", plural: "secrets", namespaced: true },
  isConfidential: true,
  isEncoded: true,
  inEnv: (source) => source.secretKeyRef,
  inEnvFrom: (source) => source.secretRef,
  inVolume: (volume) => volume.secret && { ...volume.secret, name: volume.secret.secretName },
  inProjection: (source) => source.secret,
};

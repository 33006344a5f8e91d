import type { V1EnvFromSource, V1EnvVarSource, V1Volume, V1VolumeProjection } from "@kubernetes/client-node";
import type { ResourceType, Wire } from "../../platform/kubernetes/resources.ts";

/** One place in a Pod's spec that names an object. */
export interface Mention {
  name?: string | undefined;
  optional?: boolean | undefined;
  key?: string;
  items?: { key: string; path: string }[] | undefined;
}

/** All that is particular to one kind of watched object. A new kind is a file like its neighbours, and a row in `kinds.ts`. */
export interface WatchedKind {
  type: ResourceType;
  /** It is read only with `FINGERPRINT_KEY`, which keys its hashes. */
  isConfidential: boolean;
  /** Its `data` is base64, and a manifest may give `stringData` in place of `binaryData`. */
  isEncoded: boolean;
  inEnv(source: V1EnvVarSource): Mention | undefined;
  inEnvFrom(source: V1EnvFromSource): Mention | undefined;
  inVolume(volume: Wire<V1Volume>): Mention | undefined;
  inProjection(source: Wire<V1VolumeProjection>): Mention | undefined;
}

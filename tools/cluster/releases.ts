import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { MINUTE } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";

export const KUBERNETES_VERSION = "1.34.3";
const ETCD_VERSION = "3.5.21";

/** A project's official archive, and the programs to take from it. */
export interface Release {
  url: string;
  algorithm: "sha256" | "sha512";
  checksum: string;
  /** Where in the archive the programs are. */
  folder: string;
  programs: string[];
  /** Also taken, though a cluster can start without them. */
  extras?: string[];
}

const CHECKSUMS = {
  amd64: {
    kubernetes:
      "6dacc62cf3def4873c680bd308fa88eb0ee857e4ca4e19723921172f7e6d4f7f774ea7742d59fa051807856896affb4fe86e55fc2612e2c3f729e5e10cde3200",
    etcd: "adddda4b06718e68671ffabff2f8cee48488ba61ad82900e639d108f2148501c",
  },
  arm64: {
    kubernetes:
      "788e89509219b22e08ec436bc4ba39ccf47237b78253bdb26b1d2287c22d2edabacb8f2102d657fd259e3c7d2d2b671ba33ca60383beabd480873bcc30773d7b",
    etcd: "95bf6918623a097c0385b96f139d90248614485e781ec9bee4768dbb6c79c53f",
  },
};

/** None for a system that Kubernetes publishes no API server for. */
export function officialReleases(platform: string, architecture: string): Release[] {
  const arch = architecture === "x64" ? "amd64" : architecture;
  if (platform !== "linux" || (arch !== "amd64" && arch !== "arm64")) return [];
  const etcd = `etcd-v${ETCD_VERSION}-linux-${arch}`;
  return [
    {
      url: `https://dl.k8s.io/v${KUBERNETES_VERSION}/kubernetes-server-linux-${arch}.tar.gz`,
      algorithm: "sha512",
      checksum: CHECKSUMS[arch].kubernetes,
      folder: "kubernetes/server/bin",
      programs: ["kube-apiserver", "kube-controller-manager", "kubectl"],
      extras: ["kube-scheduler"],
    },
    {
      url: `https://github.com/etcd-io/etcd/releases/download/v${ETCD_VERSION}/${etcd}.tar.gz`,
      algorithm: "sha256",
      checksum: CHECKSUMS[arch].etcd,
      folder: etcd,
      programs: ["etcd"],
    },
  ];
}

/** Nothing is unpacked unless the whole archive matches its checksum. */
export async function installRelease(
  release: Release,
  directory: string,
  progress: (line: string) => void,
): Promise<void> {
  const archive = path.join(directory, "download.tar.gz");
  progress(`Downloading ${release.url}`);
  try {
    const checksum = await download(release, archive, progress);
    if (checksum !== release.checksum) {
      throw new Error(`its ${release.algorithm} is ${checksum}, not the pinned ${release.checksum}`);
    }
    const members = [...release.programs, ...(release.extras ?? [])].map(
      (program) => `${release.folder}/${program}`,
    );
    const strip = `--strip-components=${release.folder.split("/").length}`;
    await promisify(execFile)("tar", ["-xzf", archive, "-C", directory, strip, ...members]);
  } catch (error) {
    // fetch says only "fetch failed", and keeps the reason in `cause`.
    const reason = error instanceof Error && error.cause ? error.cause : error;
    throw new Error(`${release.url}: ${messageOf(reason).trim()}`, { cause: error });
  } finally {
    await rm(archive, { force: true });
  }
}

async function download(release: Release, file: string, progress: (line: string) => void): Promise<string> {
  const { ok, status, headers, body } = await fetch(release.url, {
    signal: AbortSignal.timeout(30 * MINUTE),
  });
  if (!ok || !body) throw new Error(`the server answered ${status}`);
  const size = Number(headers.get("content-length"));
  const hash = createHash(release.algorithm);
  await pipeline(async function* () {
    let received = 0;
    let tenthsShown = 0;
    for await (const chunk of body) {
      hash.update(chunk);
      received += chunk.length;
      const tenths = size > 0 ? Math.floor((10 * received) / size) : 0;
      if (tenths > tenthsShown) progress(`  ${tenths * 10}% of ${Math.ceil(size / 1e6)} MB`);
      tenthsShown = tenths;
      yield chunk;
    }
  }, createWriteStream(file));
  return hash.digest("hex");
}

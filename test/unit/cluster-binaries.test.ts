import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { findBinaries } from "../../tools/cluster/binaries.ts";
import { officialReleases, type Release } from "../../tools/cluster/releases.ts";

const PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];

function scene() {
  const root = mkdtempSync(path.join(tmpdir(), "binaries-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const lines: string[] = [];

  function folder(name: string, programs: string[], script = "") {
    const directory = path.join(root, name);
    mkdirSync(directory, { recursive: true });
    for (const program of programs)
      writeFileSync(path.join(directory, program), `#!/bin/sh\n${script}`, { mode: 0o755 });
    return directory;
  }

  async function serveRelease(listener?: (archive: Buffer) => RequestListener): Promise<Release> {
    folder("release/server/bin", [...PROGRAMS, "kubelet"]);
    const archive = execFileSync("tar", ["-cz", "-C", root, "release"]);
    const server = createServer(listener?.(archive) ?? ((_request, response) => response.end(archive)));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    return {
      url: `http://127.0.0.1:${(server.address() as any).port}/release.tar.gz`,
      algorithm: "sha256",
      checksum: createHash("sha256").update(archive).digest("hex"),
      folder: "release/server/bin",
      programs: PROGRAMS,
    };
  }

  const find = (env: NodeJS.ProcessEnv, ...releases: Release[]) =>
    findBinaries({ XDG_CACHE_HOME: root, ...env }, { releases, progress: (line) => lines.push(line) });
  return { root, cache: path.join(root, "config-watcher"), lines, folder, serveRelease, find };
}

describe("findBinaries", () => {
  test("takes the named folder before PATH, and PATH before installing", async () => {
    const { folder, find } = scene();
    const named = folder("named", PROGRAMS);
    const PATH = [folder("first", ["etcd"]), folder("second", PROGRAMS)].join(path.delimiter);
    expect((await find({ CONFIG_WATCHER_BIN_DIR: named, PATH })).etcd).toBe(path.join(named, "etcd"));
    expect(await find({ PATH })).toMatchObject({
      etcd: expect.stringContaining("first"),
      kubectl: expect.stringContaining("second"),
    });
  });

  test("says what the named folder lacks", async () => {
    const { folder, find } = scene();
    await expect(find({ CONFIG_WATCHER_BIN_DIR: folder("named", PROGRAMS.slice(1)) })).rejects.toThrow(
      "has no executable etcd.",
    );
  });

  test("asks conda for conda-forge alone, once", async () => {
    const { root, cache, folder, find } = scene();
    const script = `echo "$@" >> '${root}/calls'; /bin/mkdir "$5"; /bin/cp -R '${folder("bin", PROGRAMS)}' "$5"`;
    const PATH = folder("conda", ["mamba"], script);
    const binaries = await find({ PATH });
    expect(binaries.etcd).toContain(cache);
    expect(await find({ PATH })).toEqual(binaries);
    expect(readFileSync(path.join(root, "calls"), "utf8")).toMatch(
      /^create .* --override-channels --channel conda-forge .* etcd\n$/,
    );
  });

  test("downloads when conda fails, showing progress and keeping only what it needs", async () => {
    const { lines, folder, serveRelease, find } = scene();
    const PATH = folder("conda", ["conda"], "echo no such package >&2; exit 1");
    const { etcd } = await find({ PATH }, await serveRelease());
    expect(readdirSync(path.dirname(etcd)).toSorted()).toEqual(PROGRAMS);
    expect(lines).toEqual(expect.arrayContaining(["That failed: conda: no such package", "  100% of 1 MB"]));
  });

  test.for<{ name: string; serve: (archive: Buffer) => RequestListener; cause: string }>([
    {
      name: "a wrong checksum",
      serve: () => (_request, response) => response.end("other"),
      cause: "not the pinned",
    },
    {
      name: "a missing file",
      serve: () => (_request, response) => response.writeHead(404).end(),
      cause: "answered 404",
    },
    {
      name: "a broken connection",
      serve: (archive) => (_request, response) =>
        response.write(archive.subarray(0, 50), () => response.destroy()),
      cause: "release.tar.gz: ",
    },
  ])("keeps nothing after $name, and says what to install", async ({ serve, cause }) => {
    const { cache, serveRelease, find } = scene();
    const failure = find({}, await serveRelease(serve));
    await expect(failure).rejects.toThrow(cause);
    await expect(failure).rejects.toThrow("--channel conda-forge kubernetes-server=");
    expect(readdirSync(cache)).toEqual([]);
  });

  test("does not use what an interrupted install left, and clears it away", async () => {
    const { cache, folder, serveRelease, find } = scene();
    folder("config-watcher/unfinished-old/prefix/bin", PROGRAMS);
    utimesSync(path.join(cache, "unfinished-old"), 0, 0);
    await find({}, await serveRelease());
    expect(readdirSync(cache)).toEqual([expect.stringMatching(/^kubernetes-/)]);
  });
});

test("there are official releases of every program for Linux, and none for other systems", () => {
  for (const architecture of ["x64", "arm64"]) {
    expect(
      officialReleases("linux", architecture)
        .flatMap(({ programs }) => programs)
        .toSorted(),
    ).toEqual(PROGRAMS);
  }
  expect(officialReleases("darwin", "arm64")).toEqual([]);
});

import { CONTROLLER } from "../../../functions/config-watcher/api.ts";
import { messageOf } from "../../../functions/platform/error-message.ts";
import { splitList } from "../../../functions/platform/parsing.ts";
import { UsageError } from "../exit.ts";
import { scopeOf, settingsWithoutSecrets } from "../installation.ts";
import { bundleOf, NODE_IMAGE } from "./bundle.ts";
import { KEY_SECRET } from "./key.ts";
import { containerOf, plainEnv } from "./knative.ts";
import { type Switch, SWITCHES } from "./manifests.ts";
import type { Owned } from "./owned.ts";
import { ENV_ANNOTATION, MIN_SCALE, type Release } from "./release.ts";
import type { Runner } from "./runner.ts";

/** The flags that describe an install. A switch is false after `--no-NAME`, and missing if it was not given. */
export interface Choices extends Pick<
  Release,
  "image" | "nodeImage" | "env" | "minScale" | "namespaceSelector"
> {
  switches: Partial<Record<Switch, boolean>>;
  watch?: string[] | undefined;
}

/** Each needs rights or objects to match, which only its flag brings. */
const RESERVED = new Map([
  ["WATCH_NAMESPACE", "Use --watch or --cluster-wide"],
  ["WATCH_NAMESPACE_SELECTOR", "Use --namespace-selector"],
  ["STATE_NAMESPACE", "The records stay in the install's namespace, which -n chooses"],
  ["WATCH_SECRETS", "Use --secrets"],
  ["FINGERPRINT_KEY", `Use --secrets, which keeps the key in the Secret ${KEY_SECRET}`],
  ["WORKLOAD_ANNOTATIONS", "Use --workload-annotations"],
  ...["PORT", "K_SERVICE", "K_CONFIGURATION", "K_REVISION"].map((name): [string, string] => [
    name,
    "Knative sets it",
  ]),
]);

/** What an install that lacks `ENV_ANNOTATION` set by itself. */
const UNASKED = new Set(["RESTART_DELAY=5s", "NODE_ENV=production"]);

/** A setting that the function would refuse is refused here, where someone is looking. */
export function checkEnv(env: Record<string, string>, home: string): void {
  for (const [name, remedy] of RESERVED)
    if (Object.hasOwn(env, name)) throw new UsageError(`--env cannot set ${name}. ${remedy}.`);
  try {
    settingsWithoutSecrets(env, home);
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
}

export function releaseOf({ switches, watch = [], ...rest }: Choices, home: string): Release {
  const { image, nodeImage, env, minScale, namespaceSelector } = rest;
  if (switches.standalone && switches.broker)
    throw new UsageError(
      "A Broker needs Knative. Leave out --standalone or --broker; with --reuse, add --no-broker.",
    );
  if (switches.standalone && minScale === 0)
    throw new UsageError(
      "Nothing would start a standalone install from zero. Give a --min-scale of 1 or more.",
    );
  if (namespaceSelector !== undefined && watch.length > 0)
    throw new UsageError("--watch and --namespace-selector both choose the namespaces. Give one of them.");
  // Labels can move to any namespace, so a selector needs the rights in all of them.
  const implied = namespaceSelector === undefined ? [] : ["namespace-selector", "cluster-wide"];
  const components = [...new Set([...SWITCHES.filter((name) => switches[name]), ...implied])];
  return { home, components, watch, image, nodeImage, env, minScale, namespaceSelector };
}

/** Read from the objects, so that it holds for an install of any release. */
export function presentChoices(runner: Runner, owned: Owned[], home: string): Choices {
  const env = plainEnv(runner);
  const scope = scopeOf(runner, home);
  const namespaceSelector = env.WATCH_NAMESPACE_SELECTOR || undefined;
  // Outside its namespace, a name ends with `:home` or `.home`.
  const names = new Set(owned.map(({ name }) => name.split(/[:.]/)[0]));
  const switches: Record<string, boolean> = {
    ...Object.fromEntries(SWITCHES.map((name) => [name, names.has(`${CONTROLLER}-${name}`)])),
    broker: owned.some(({ kind }) => kind === "Broker"),
    "cluster-wide": scope.everywhere && namespaceSelector === undefined,
    standalone: runner.kind === "Deployment",
  };
  const recorded = runner.metadata.annotations?.[ENV_ANNOTATION];
  const wasGiven = ([name, value]: [string, string]): boolean =>
    recorded === undefined
      ? !RESERVED.has(name) &&
        !UNASKED.has(`${name}=${value}`) &&
        !(name === "NODE_OPTIONS" && value.startsWith("--max-old-space-size=144 ")) &&
        !(switches.surge && name === "RESTART_STRATEGY" && value === "auto")
      : splitList(recorded).includes(name);
  const image = containerOf(runner)?.image;
  const [scale, least] = switches.standalone
    ? [runner.spec?.replicas ?? 1, 1]
    : [Number(runner.spec?.template?.metadata?.annotations?.[MIN_SCALE]), 0];
  return {
    switches,
    watch: env.WATCH_NAMESPACE && scope.named.length > 0 ? scope.named : undefined,
    namespaceSelector,
    minScale: scale > least ? scale : undefined,
    ...(bundleOf(runner) === undefined ? { image } : image !== NODE_IMAGE && { nodeImage: image }),
    env: Object.fromEntries(Object.entries(env).filter(wasGiven)),
  };
}

/** A flag that is given replaces the present one, and those that it cannot go with. */
export function reuse(present: Choices, given: Choices): Choices {
  const wide = given.switches["cluster-wide"];
  const keepsScope =
    (given.watch ?? given.namespaceSelector) === undefined &&
    (wide === undefined || (wide && present.switches["cluster-wide"]));
  const { watch, namespaceSelector } = keepsScope ? present : given;
  const { image, nodeImage } = (given.image ?? given.nodeImage) === undefined ? present : given;
  return {
    switches: { ...present.switches, ...given.switches },
    watch,
    namespaceSelector,
    image,
    nodeImage,
    minScale: given.minScale ?? present.minScale,
    env: { ...present.env, ...given.env },
  };
}

/** A setting's value is left out, since a URL can hold a token. */
export function flagsOf({ switches, watch, env = {}, ...rest }: Choices): string[] {
  const valued = {
    watch: watch?.join(","),
    "namespace-selector": rest.namespaceSelector && `'${rest.namespaceSelector}'`,
    "min-scale": rest.minScale,
    image: rest.image,
    "node-image": rest.nodeImage,
  };
  return [
    ...SWITCHES.filter((name) => switches[name]).map((name) => `--${name}`),
    ...Object.entries(valued).flatMap(([name, value]) => (value === undefined ? [] : `--${name} ${value}`)),
    ...Object.keys(env).map((name) => `--env ${name}=...`),
  ];
}

/** The present flags that the command line says nothing about. */
export function forgottenFlags(present: Choices, given: Choices): string[] {
  const wanted = flagsOf(given);
  return flagsOf(reuse(present, given)).filter((flag) => !wanted.includes(flag));
}

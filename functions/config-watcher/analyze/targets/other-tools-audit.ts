import { distance } from "fastest-levenshtein";
import { parseDuration } from "../../../platform/duration.ts";
import { isObjectName } from "../../../platform/kubernetes/object-names.ts";
import { describe } from "../../../platform/kubernetes/resources.ts";
import type { Labels } from "../../../platform/kubernetes/selector.ts";
import { splitList } from "../../../platform/parsing.ts";
import { listOf } from "../../../platform/phrases.ts";
import { quote } from "../../../platform/printable.ts";
import type { ObjectRef } from "../../model.ts";
import { type AnnotatedObject, kindName, TEMPLATED } from "../placement.ts";
import { isIgnored } from "../scope.ts";
import { readWorkloadPolicy } from "../workload-annotations.ts";
import {
  compile,
  FABRIC8_LIST,
  hidesTemplate,
  isTrue,
  isWaveOn,
  MAX_PATTERN_LENGTH,
  optsIn,
  RELOADER,
  triggersOf,
  WAVE,
  WAVE_SWITCH,
} from "./other-tools.ts";
import { readsOf } from "./references.ts";

// How what config-watcher does for another tool's annotation compares with what that tool does.

export interface Comparison {
  result: "same" | "different" | "unsupported";
  /** The other tool would restart something, and config-watcher would not. */
  losesRestart: boolean;
  /** Neither can read the value. */
  malformed?: boolean;
  detail?: string;
  fix?: string;
}

export interface AuditedAnnotation extends Comparison {
  annotation: string;
  value: string;
  onTemplate: boolean;
}

interface Use {
  object: AnnotatedObject;
  key: string;
  value: string;
  /** The objects in its namespace that carry Reloader's `ignore`. */
  ignored: ObjectRef[];
}

interface Rule {
  /** The kinds on which its own tool reads it. */
  theirs: string[];
  ours: string[];
  /** It is read from a Pod template too. */
  onTemplate?: boolean;
  /** Whether its own tool restarts anything for this value. */
  restarts?: (use: Use) => boolean;
  compare?: (use: Use) => Comparison | undefined;
}

const [DEPLOYMENT, ROLLOUT] = ["Deployment.apps", "Rollout.argoproj.io"];
const DEPLOYMENT_CONFIG = "DeploymentConfig.apps.openshift.io";
const APPS = [DEPLOYMENT, "StatefulSet.apps", "DaemonSet.apps"];
const CONFIGS = ["ConfigMap", "Secret"];
const GO_TRUE = ["1", "t", "T", "true", "True", "TRUE"];
const ROLLOUT_STRATEGY = `${RELOADER}/rollout-strategy`;

const SELECT_PODS = "Name its Pods with k8spatterns.io/podDeleteSelector on the ConfigMap or Secret.";
const ONLY_THERE: Record<string, { detail: string; fix: string }> = {
  "CronJob.batch": {
    detail: "Reloader starts a Job from it at each change, and config-watcher does not.",
    fix: "If the next scheduled run is soon enough, remove the annotation. Else have your pipeline run kubectl create job --from.",
  },
  "Job.batch": {
    detail: "Reloader creates it anew at each change, and config-watcher does not.",
    fix: "Have your pipeline create the Job again, and remove the annotation.",
  },
  [DEPLOYMENT_CONFIG]: {
    detail: "config-watcher reads no DeploymentConfig's annotations.",
    fix: SELECT_PODS,
  },
};

/** The kinds that any of these tools restarts. Nothing can be promised without a list of them. */
export const RESTARTED_KINDS: string[] = [...TEMPLATED, ...Object.keys(ONLY_THERE)];

const SAME: Comparison = { result: "same", losesRestart: false };
const different = (detail: string, fix?: string): Comparison => ({
  result: "different",
  losesRestart: false,
  detail,
  ...(fix !== undefined && { fix }),
});
const unsupported = (detail: string, fix: string): Comparison => ({
  ...different(detail, fix),
  result: "unsupported",
});
const losing = (comparison: Comparison): Comparison => ({ ...comparison, losesRestart: true });
const malformed = (detail: string, fix: string): Comparison => ({
  ...unsupported(detail, fix),
  malformed: true,
});

const isExactlyTrue = ({ value }: Use): boolean => value === "true";
const isGoTrue = ({ value }: Use): boolean => GO_TRUE.includes(value);
const hasEntries = ({ value }: Use): boolean => splitList(value).length > 0;

const reloader = { theirs: RESTARTED_KINDS, ours: TEMPLATED };
const auto: Rule = {
  ...reloader,
  onTemplate: true,
  restarts: isGoTrue,
  compare: (use) => compareSwitch(use, isGoTrue(use), isTrue(use.value)),
};
const reload: Rule = { ...reloader, onTemplate: true, restarts: hasEntries, compare: comparePatterns };
const exclude: Rule = {
  ...reloader,
  compare: (use) => {
    const spacing = compareSeparators(use, (entry) => entry.trim());
    return spacing && losing(spacing);
  },
};
const extra: Rule = {
  theirs: APPS,
  ours: TEMPLATED,
  restarts: (use) => use.object.annotations[WAVE_SWITCH] === "true" && hasEntries(use),
  compare: compareExtras,
};
const csi = (restarts: (use: Use) => boolean): Rule => ({
  ...reloader,
  onTemplate: true,
  compare: (use) => ({
    ...unsupported(
      "config-watcher does not follow SecretProviderClasses.",
      `Sync the values to a Secret with secretObjects, and name that in secret.${RELOADER}/reload.`,
    ),
    losesRestart: restarts(use),
  }),
});
const leftover = (detail: string, fix: string): Rule => ({
  theirs: APPS,
  ours: APPS,
  compare: () => losing(unsupported(detail, fix)),
});

const RULES = new Map<string, Rule>(
  Object.entries<Rule>({
    [`${RELOADER}/auto`]: auto,
    [`configmap.${RELOADER}/auto`]: auto,
    [`secret.${RELOADER}/auto`]: auto,
    [`configmap.${RELOADER}/reload`]: reload,
    [`secret.${RELOADER}/reload`]: reload,
    [`configmaps.exclude.${RELOADER}/reload`]: exclude,
    [`secrets.exclude.${RELOADER}/reload`]: exclude,
    [`secretproviderclass.${RELOADER}/auto`]: csi(isGoTrue),
    [`secretproviderclass.${RELOADER}/reload`]: csi(hasEntries),
    [`secretproviderclasses.exclude.${RELOADER}/reload`]: reloader,
    [`${RELOADER}/search`]: {
      ...auto,
      restarts: isExactlyTrue,
      compare: (use) => compareSwitch(use, isExactlyTrue(use), isTrue(use.value)),
    },
    [`${RELOADER}/match`]: {
      theirs: CONFIGS,
      ours: CONFIGS,
      compare: (use) => compareSwitch(use, isExactlyTrue(use), isTrue(use.value)),
    },
    [`${RELOADER}/ignore`]: {
      theirs: CONFIGS,
      ours: CONFIGS,
      compare(use) {
        const comparison = compareSwitch(use, isExactlyTrue(use), isIgnored(use.object.annotations));
        return comparison?.result === "different" ? losing(comparison) : comparison;
      },
    },
    [ROLLOUT_STRATEGY]: {
      theirs: [ROLLOUT],
      ours: [ROLLOUT],
      compare: ({ value }) =>
        value === "restart"
          ? undefined
          : unsupported(
              "config-watcher restarts a Rollout in place, so its steps and analysis do not run.",
              'Write "restart" to accept that. To keep the steps, put a hash of the configuration in its template.',
            ),
    },
    [`deployment.${RELOADER}/pause-period`]: { theirs: [DEPLOYMENT], ours: TEMPLATED, compare: comparePause },
    [`deployment.${RELOADER}/paused-at`]: leftover(
      "Reloader has paused this Deployment, and config-watcher would not resume it.",
      "Let Reloader resume it before you switch, or run kubectl rollout resume and remove the annotation.",
    ),
    [WAVE_SWITCH]: {
      theirs: APPS,
      ours: TEMPLATED,
      restarts: isExactlyTrue,
      compare: (use) =>
        compareIgnored(use) ??
        compareSwitch(use, isExactlyTrue(use), isWaveOn(use.value)) ??
        compareItems(use),
    },
    [`${WAVE}/extra-configmaps`]: extra,
    [`${WAVE}/extra-secrets`]: extra,
    [`${WAVE}/scheduling-disabled`]: leftover(
      "Wave keeps its Pods from being scheduled until a missing object appears, and config-watcher would not release them.",
      "Create that object before you switch, or set the template's schedulerName to this value and remove the annotation.",
    ),
    [FABRIC8_LIST]: {
      theirs: [DEPLOYMENT, DEPLOYMENT_CONFIG],
      ours: TEMPLATED,
      restarts: hasEntries,
      compare: (use) => compareIgnored(use) ?? compareSeparators(use, (entry) => entry),
    },
  }),
);

/** What the tools write into a template to start a rollout. */
const MARKS = [`${RELOADER}/last-reloaded-from`, `${WAVE}/config-hash`];

export function isOtherToolAnnotation(key: string): boolean {
  return /^([^/]+\.)?(reloader\.stakater\.com|wave\.pusher\.com|configmap\.fabric8\.io)\//.test(key);
}

/** One row for each of the other tools' annotations on the object and on its Pod template. */
export function auditObject(object: AnnotatedObject, ignored: ObjectRef[] = []): AuditedAnnotation[] {
  const audit = (annotations: Labels, onTemplate: boolean): AuditedAnnotation[] =>
    Object.entries(annotations)
      .filter(([key]) => isOtherToolAnnotation(key))
      .map(([key, value]) => ({
        annotation: key,
        value,
        onTemplate,
        ...compare({ object, key, value, ignored }, onTemplate),
      }));
  return [...audit(object.annotations, false), ...audit(object.templateAnnotations, true)];
}

function compare(use: Use, onTemplate: boolean): Comparison {
  const { object, key } = use;
  if (MARKS.includes(key))
    return { ...SAME, detail: `${toolOf(key)} wrote it. Leave it, since removing it starts a rollout.` };
  const rule = RULES.get(key);
  if (!rule) return unknown(key);

  const [theirs, ours] = [rule.theirs.includes(object.kind), rule.ours.includes(object.kind)];
  if (!theirs && !ours) {
    const fix = `It belongs on a ${rule.ours.map(kindName).join(" or ")}. Move it there, or remove it.`;
    return unsupported(`Neither ${toolOf(key)} nor config-watcher reads it on this kind.`, fix);
  }
  if (onTemplate && !rule.onTemplate)
    return unsupported(
      `Neither ${toolOf(key)} nor config-watcher reads it on a Pod template.`,
      "Move it to the workload's own metadata.",
    );
  const kinds = (["ConfigMap", "Secret"] as const).filter((kind) => triggersOf(kind).includes(key));
  if (onTemplate && kinds.length > 0 && kinds.every((kind) => hidesTemplate(object.annotations, kind)))
    return { ...SAME, detail: "It has no effect, since the workload's own annotations outrank it." };

  const restarts = rule.restarts?.(use) ?? false;
  const onlyThere = ONLY_THERE[object.kind];
  if (!ours && onlyThere && restarts) return losing(unsupported(onlyThere.detail, onlyThere.fix));
  const comparison = rule.compare?.(use);
  if (!ours) return comparison?.result === "unsupported" ? comparison : SAME;
  if (!theirs && (comparison === undefined || comparison.fix === undefined))
    return different(`${toolOf(key)} does not read it on this kind, and config-watcher does.`);
  const held = restarts ? compareWorkload(use) : undefined;
  return (held?.losesRestart ? held : (comparison ?? held)) ?? SAME;
}

function toolOf(key: string): string {
  if (key.includes(RELOADER)) return "Reloader";
  return key.includes(WAVE) ? "Wave" : "configmapcontroller";
}

function unknown(key: string): Comparison {
  const [near = ""] = [...RULES.keys()].sort((a, b) => distance(a, key) - distance(b, key));
  return unsupported(
    "config-watcher does not know this annotation, and passes it over.",
    distance(near, key) <= 3
      ? `Did you mean ${near}?`
      : `Look up what it does in your release of ${toolOf(key)}, or remove it.`,
  );
}

/** What else about a workload changes a restart that both tools would make. */
function compareWorkload({ object, key }: Use): Comparison | undefined {
  const { skipRestart, problems } = readWorkloadPolicy(object.annotations);
  if (skipRestart)
    return losing(
      different("Its skipRestart keeps config-watcher from restarting it.", "Remove one of the two."),
    );
  if (problems[0]) return losing(different("An invalid annotation would hold its restarts.", problems[0]));
  return object.kind === ROLLOUT &&
    key.includes(RELOADER) &&
    object.annotations[ROLLOUT_STRATEGY] !== "restart"
    ? different(
        "Reloader starts a new revision. config-watcher restarts it in place, with no steps or analysis.",
      )
    : undefined;
}

function compareSwitch({ key, value }: Use, theirs: boolean, ours: boolean): Comparison | undefined {
  const fix = 'Write "true" or "false".';
  if (ours && !theirs)
    return different(`${toolOf(key)} reads ${quote(value)} as false, and config-watcher as true.`, fix);
  return ours || ["0", "f", "false"].includes(value.trim().toLowerCase())
    ? undefined
    : malformed(`${quote(value)} counts as false, for ${toolOf(key)} and for config-watcher.`, fix);
}

/** The tools split at commas alone, and not all of them trim. */
function compareSeparators({ key, value }: Use, clean: (entry: string) => string): Comparison | undefined {
  const theirs = value.split(",").map(clean);
  const extras = splitList(value).filter((entry) => !theirs.includes(entry));
  return extras.length === 0
    ? undefined
    : different(
        `config-watcher reads ${quoted(extras)} from it, which ${toolOf(key)} misses for the white space.`,
        "Separate the entries by commas alone.",
      );
}

function comparePatterns(use: Use): Comparison | undefined {
  const bad = splitList(use.value).filter((pattern) => !compile(pattern));
  if (bad.some((pattern) => pattern.length > MAX_PATTERN_LENGTH))
    return losing(
      unsupported(
        `config-watcher passes over a pattern of more than ${MAX_PATTERN_LENGTH} characters.`,
        "Split it into several, separated by commas.",
      ),
    );
  if (bad.length > 0)
    return malformed(
      `It holds ${quoted(bad)}, which is neither a name nor a regular expression.`,
      "Mend it.",
    );
  return compareSeparators(use, (entry) => entry.trim());
}

function compareExtras(use: Use): Comparison | undefined {
  const { annotations, namespace } = use.object;
  if (!isWaveOn(annotations[WAVE_SWITCH]))
    return unsupported(`It has no effect without ${WAVE_SWITCH}: "true".`, "Add that, or remove this.");
  const entries = splitList(use.value);
  const bad = entries.filter((entry) => entry.split("/").length > 2 || !entry.split("/").every(isObjectName));
  const foreign = entries.filter(
    (entry) => !bad.includes(entry) && entry.includes("/") && !entry.startsWith(`${namespace}/`),
  );
  if (foreign.length > 0)
    return losing(
      unsupported(
        `A change restarts workloads in its own namespace only, so ${quoted(foreign)} is not followed.`,
        `Keep a copy in namespace ${namespace}, and name the copy.`,
      ),
    );
  if (bad.length > 0) return malformed(`${quoted(bad)} names no object.`, "Write NAME or NAMESPACE/NAME.");
  return compareSeparators(use, (entry) => entry);
}

/** Reloader's `ignore` hides an object from config-watcher altogether, but not from the other two tools. */
function compareIgnored({ object, key, ignored }: Use): Comparison | undefined {
  const own = Object.entries(object.annotations).filter(([each]) => toolOf(each) === toolOf(key));
  const hidden = ignored.filter((ref) => {
    const references = readsOf(object.podSpec, ref) !== undefined;
    return optsIn({ annotations: Object.fromEntries(own), templateAnnotations: {}, references }, ref, {});
  });
  return hidden.length === 0
    ? undefined
    : losing(
        different(
          `${RELOADER}/ignore hides ${listOf(hidden.map(describe))} from config-watcher, but not from ${toolOf(key)}.`,
          "Remove that annotation, and use Reloader's exclude lists on the workloads that must not restart.",
        ),
      );
}

function compareItems({ object, value }: Use): Comparison | undefined {
  const hasItems = object.podSpec?.volumes?.some(
    ({ configMap, secret }) => (configMap ?? secret)?.items?.length,
  );
  return hasItems && isWaveOn(value)
    ? different("Of a volume with items, Wave follows every key, and config-watcher only those items.")
    : undefined;
}

function comparePause({ value }: Use): Comparison {
  const period = parseDuration(value);
  return period.ok
    ? different(
        "It is the least time between two restarts. The Deployment is not paused, so the first is not put off.",
      )
    : malformed("config-watcher cannot read it, so restarts are not spaced out.", period.problem);
}

function quoted(entries: string[]): string {
  return listOf(entries.map((entry) => quote(entry)));
}

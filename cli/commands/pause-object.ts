import { EXIT, type ExitCode, UsageError } from "../exit.ts";
import { findInstallation } from "../installation.ts";
import { formatName, parseName } from "../options.ts";
import { printData, say } from "../output.ts";
import { annotate, readObject, requireWatched } from "../own-object.ts";
import type { PauseOptions } from "./pause.ts";

/** `pause NAME` and `resume NAME`. */
export async function setPaused(name: string, paused: boolean, options: PauseOptions): Promise<ExitCode> {
  const flag = (["only", "for", "reason"] as const).find((each) => options[each] !== undefined);
  if (flag) throw new UsageError(`--${flag} is for a pause of the install. Leave it out, or the NAME.`);
  const named = parseName(name);
  const installation = await findInstallation(options);
  const object = await readObject(installation, named);
  const { ref, metadata } = object;
  const key = "k8spatterns.io/paused";
  const hadAnnotation = metadata.annotations?.[key] !== undefined;
  if (paused) await requireWatched(installation, object);
  if (paused || hadAnnotation) await annotate(installation, object, key, paused ? "true" : null);

  const subject = `${formatName(ref)} in ${ref.namespace}`;
  if (options.output) printData(options.output, { ...ref, paused });
  else if (paused)
    say(
      `Paused ${subject}. A step that is in flight still finishes. Changes stay pending until: config-watcher resume ${formatName(ref)} -n ${ref.namespace}`,
    );
  else if (hadAnnotation) say(`Resumed ${subject}. A pending restart goes on, unless the install is paused.`);
  else say(`${subject} has no pause of its own, so nothing was changed.`);
  return EXIT.ok;
}

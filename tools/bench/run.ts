import path from "node:path";
import { formatDuration, MINUTE } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { truncate } from "../../functions/platform/printable.ts";
import { runKubectl } from "../../cli/install/kubectl.ts";
import { adminClient, type ClusterAccess } from "../cluster/access.ts";
import { startControlPlane } from "../cluster/control-plane.ts";
import { startNode } from "../cluster/node.ts";
import type { Series } from "./chart.ts";
import type { Measure, Outcome } from "./measure.ts";
import { mebibytes } from "./memory.ts";
import { Rig, type RigOptions } from "./rig.ts";
import type { Row } from "./row.ts";

const MEASURE_CAP = 20 * MINUTE;

export interface Run {
  outcomes: Outcome[];
  chart: Series[];
  /** Undefined if no control plane started. */
  kubernetes: string | undefined;
}

interface Cluster {
  access: ClusterAccess;
  version: string;
  stop: () => Promise<void>;
}

/** One after the other. A measure that fails gets a row that says why, and the next gets a fresh control plane. */
export async function runMeasures(measures: Measure[], options: Omit<RigOptions, "access">): Promise<Run> {
  const run: Run = { outcomes: [], chart: [], kubernetes: undefined };
  let cluster: Cluster | undefined;
  for (const [index, measure] of measures.entries()) {
    const { name, section, about } = measure;
    const start = Date.now();
    const rows: Row[] = [];
    let rig: Rig | undefined;
    let isReusable = measure.cluster !== undefined && measure.cluster === measures[index + 1]?.cluster;
    console.error(`${name}: ${about}`);
    try {
      cluster ??= await startCluster();
      run.kubernetes = cluster.version;
      const profile = options.profile && path.resolve(options.profile, name);
      rig = new Rig({ ...options, profile, access: cluster.access });
      await rig.within(MEASURE_CAP, collect(measure.run(rig), rows));
      run.chart.push(...rig.chart);
    } catch (error) {
      rows.push({ what: about, result: truncate(messageOf(error), 300), verdict: "failed" });
      console.error(`  failed: ${messageOf(error)}`);
      isReusable = false;
    }
    const found = [...rows];
    await rig?.close();
    const isTold = section === "limits" || name === "peak";
    run.outcomes.push({
      name,
      section,
      rows: rig?.peak && !isTold ? withPeak(found, rig.peak, await rig.memoryLimit()) : found,
    });
    if (!isReusable) {
      await cluster?.stop();
      cluster = undefined;
    }
    console.error(`  took ${formatDuration(Date.now() - start)}`);
  }
  return run;
}

/** The first row tells the measure's peak memory, and every row misses if that is over the limit. */
function withPeak(rows: Row[], peak: number, limit: number): Row[] {
  return rows.map((row, index) => ({
    ...row,
    result: index === 0 ? `${row.result}; peak ${mebibytes(peak)}` : row.result,
    verdict: peak > limit && row.verdict === "met" ? "missed" : row.verdict,
  }));
}

async function collect(found: AsyncGenerator<Row>, rows: Row[]): Promise<void> {
  for await (const row of found) {
    rows.push(row);
    console.error(`  ${row.what}: ${row.result}`);
  }
}

async function startCluster(): Promise<Cluster> {
  const controlPlane = await startControlPlane();
  const { access } = controlPlane;
  try {
    const about = await runKubectl(access.kubectl, [
      `--kubeconfig=${access.kubeconfig}`,
      "get",
      "--raw=/version",
    ]);
    const node = await startNode(adminClient(access));
    return {
      access,
      version: JSON.parse(about).gitVersion,
      stop: () => node.stop().finally(() => controlPlane.stop()),
    };
  } catch (error) {
    await controlPlane.stop();
    throw error;
  }
}

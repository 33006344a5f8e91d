export interface Series {
  strategy: string;
  configuration: string;
  replicas: number;
  /** How long the Pods were watched, at least. */
  seconds: number;
  /** The first is the state before the change. Each holds until the next. */
  points: { seconds: number; ready: number }[];
}

const PANEL = { width: 330, height: 90 };
const GAP = { x: 50, y: 52 };
const MARGIN = { left: 52, top: 62, right: 18, bottom: 44 };
/** Mid-tones, with a contrast of 3.5 or more on white and on near-black, since an image cannot see its page's theme. */
const INK = "#737c87";
const COLOURS = ["#238636", "#2f81f7", "#a36ae8", "#d9601a"];

/** Ready replicas over time: a row of panels for each strategy, and a column for each configuration. */
export function drawChart(all: readonly Series[]): string {
  const strategies = [...new Set(all.map(({ strategy }) => strategy))];
  const configurations = [...new Set(all.map(({ configuration }) => configuration))];
  const points = all.flatMap((series) => series.points);
  const extent = {
    seconds: Math.ceil(Math.max(...[...all, ...points].map(({ seconds }) => seconds))),
    ready: Math.max(...all.map(({ replicas }) => replicas), ...points.map(({ ready }) => ready)),
  };
  const left = (column: number): number => MARGIN.left + column * (PANEL.width + GAP.x);
  const top = (row: number): number => MARGIN.top + row * (PANEL.height + GAP.y);
  const width = left(configurations.length) - GAP.x + MARGIN.right;
  const height = top(strategies.length) - GAP.y + MARGIN.bottom;

  const panels = all.flatMap((series) => {
    const [row, column] = [strategies.indexOf(series.strategy), configurations.indexOf(series.configuration)];
    return [
      `<g transform="translate(${left(column)} ${top(row)})">`,
      ...drawPanel(series, extent, COLOURS[row] ?? INK),
      "</g>",
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="sans-serif" font-size="12" fill="${INK}">`,
    "<title>Ready replicas over time, for each strategy, under good and bad configuration</title>",
    ...configurations.flatMap((name, column) => [
      `<text x="${left(column)}" y="22" font-size="15" font-weight="bold">${name}</text>`,
      `<text x="${left(column) + PANEL.width / 2}" y="${height - 8}" text-anchor="middle">Seconds since the edit</text>`,
    ]),
    `<text transform="translate(16 ${height / 2}) rotate(-90)" text-anchor="middle">Ready replicas</text>`,
    ...panels,
    "</svg>",
    "",
  ].join("\n");
}

function drawPanel(series: Series, extent: Series["points"][number], colour: string): string[] {
  const { strategy, replicas, points } = series;
  // The time axis starts a little early, so that the state before the edit shows.
  const lead = extent.seconds / 20;
  const x = (seconds: number): string =>
    (((seconds + lead) / (extent.seconds + lead)) * PANEL.width).toFixed(1);
  const y = (ready: number): string => ((1 - ready / extent.ready) * PANEL.height).toFixed(1);
  const steps = points.map(({ seconds, ready }, index) => `${index ? `H${x(seconds)}V` : "M0 "}${y(ready)}`);
  const line = `${steps.join("")}H${x(Math.max(series.seconds, points.at(-1)?.seconds ?? 0))}`;
  const every = Math.ceil(extent.seconds / 6);
  const ticks = Array.from({ length: Math.floor(extent.seconds / every) + 1 }, (_, index) => index * every);
  const fewest = Math.min(...points.map(({ ready }) => ready));

  return [
    ...[0, Math.round(replicas / 2), replicas].flatMap((ready) => [
      `<path d="M0 ${y(ready)}H${PANEL.width}" stroke="${INK}" stroke-opacity="0.35"/>`,
      `<text x="-8" y="${y(ready)}" dy="4" text-anchor="end">${ready}</text>`,
    ]),
    ...ticks.map(
      (seconds) => `<text x="${x(seconds)}" y="${PANEL.height + 16}" text-anchor="middle">${seconds}</text>`,
    ),
    `<path d="${line}V${PANEL.height}H0Z" fill="${colour}" fill-opacity="0.15"/>`,
    `<path d="${line}" fill="none" stroke="${colour}" stroke-width="2"/>`,
    `<text y="-9" fill="${colour}" font-size="13" font-weight="bold">${strategy}</text>`,
    `<text x="${PANEL.width}" y="-9" text-anchor="end">fewest: ${fewest}</text>`,
  ];
}

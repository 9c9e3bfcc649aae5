// Draws an abcrl.reports.human_figures.ObservationComparison: two occupancy maps, and histograms.
const formatNumber = (value) => String(+value.toPrecision(3));

// Opacity follows the square root of a cell's share, on a scale that both maps share.
function renderOccupancyMap(name, grid, maximum, colour) {
  const canvas = Object.assign(createElement("canvas"), { width: grid[0].length, height: grid.length });
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: colour });
  grid.forEach((row, rowIndex) =>
    row.forEach((share, columnIndex) => {
      context.globalAlpha = Math.sqrt(Math.min(1, share / maximum));
      context.fillRect(columnIndex, grid.length - 1 - rowIndex, 1, 1);
    }),
  );
  canvas.ariaLabel = `Where the time is spent: ${name}`;
  return createElement("figure", createElement("figcaption", name), canvas);
}

function renderOccupancyMaps({ occupancy, axis_names: axisNames }, series) {
  if (!occupancy) return [];
  // The lower of the two peaks, so that a bot that stays in one cell does not fade the people's map.
  const maximum = Math.min(...series.map(({ key }) => Math.max(...occupancy[key].flat())));
  const [left, right, bottom, top] = occupancy.bounds.map(formatNumber);
  const [xName, yName] = axisNames.length ? axisNames : ["x", "y"];
  const caption =
    `Darker cells hold more of the time. Across: ${xName}, ${left} to ${right}. Up: ${yName}, ${bottom} to ${top}.` +
    (axisNames.length ? " These two observations behave most like a position." : "");
  return [
    ...series.map(({ name, key, colour }) => renderOccupancyMap(name, occupancy[key], maximum, colour)),
    createElement("small", caption),
  ];
}

function renderDifference(entry, series) {
  const maximum = Math.max(...entry.people, ...entry.bot);
  const bins = entry.people.map((_, binIndex) => {
    const bars = series.map(({ name, key, colour }) => {
      const share = entry[key][binIndex];
      const bar = Object.assign(createElement("i"), { title: `${name}: ${Math.round(100 * share)}%` });
      Object.assign(bar.style, { height: `${(100 * share) / maximum}%`, background: colour });
      return bar;
    });
    return createElement("span", ...bars);
  });
  const difference = createElement("small", `${Math.round(100 * entry.difference)}% different`);
  const limits = [entry.low, entry.high].map((value) => createElement("small", formatNumber(value)));
  return createElement(
    "figure",
    createElement("figcaption", entry.name, " ", difference),
    Object.assign(createElement("div", ...bins), { className: "histogram" }),
    Object.assign(createElement("div", ...limits), { className: "limits" }),
  );
}

// `series` is the { name, key, colour } of the people and of the bot.
function renderObservations(card, comparison, series) {
  const maps = comparison ? renderOccupancyMaps(comparison, series) : [createElement("small", "Not measured at this skill.")];
  card.querySelector(".maps").replaceChildren(...maps);
  card.querySelector(".differences").replaceChildren(...(comparison?.differences ?? []).map((entry) => renderDifference(entry, series)));
}

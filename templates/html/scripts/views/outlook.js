// What `opari-py predict` says: the wall time with other numbers of threads, and what limits it there.

const CURVE = { width: 520, height: 270, left: 62, right: 18, top: 14, bottom: 42 };

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

// Both axes are logarithmic, so that perfect scaling is a straight line.
function outlookCurve(points, measured) {
  const { width, height, left, right, top, bottom } = CURVE;
  const perfect = (threads) => (measured.wall_s * measured.threads) / threads;
  const ends = [points[0].threads, points.at(-1).threads];
  const times = [...points.map((point) => point.wall_s), ...ends.map(perfect)];
  const [shortest, longest] = [Math.min(...times), Math.max(...times)];
  const x = (threads) => left + ((width - left - right) * Math.log(threads)) / Math.log(ends[1]);
  const y = (seconds) => top + ((height - top - bottom) * Math.log(longest / seconds)) / Math.log(longest / shortest);
  const line = (kind, pairs) =>
    svgElement("polyline", { class: kind, points: pairs.map(([threads, s]) => `${x(threads)},${y(s)}`).join(" ") });
  const label = (text, at, down, anchor) => svgElement("text", { x: at, y: down, "text-anchor": anchor }, text);

  const levels = [];
  for (let power = Math.ceil(Math.log10(shortest)); 10 ** power <= longest; power++) levels.push(10 ** power);
  const level = (seconds) => [
    line("level", [[ends[0], seconds], [ends[1], seconds]]),
    label(duration(seconds), left - 8, y(seconds) + 4, "end"),
  ];
  const dot = (point) =>
    svgElement(
      "circle",
      { class: point === measured ? "measured" : "predicted", cx: x(point.threads), cy: y(point.wall_s), r: 4.5 },
      svgElement("title", {}, `${plural(point.threads, "thread")}: ${duration(point.wall_s)}`),
    );
  const ticks = points.filter(({ threads }) => Number.isInteger(Math.log2(threads)));
  const summary = `From ${duration(points[0].wall_s)} with 1 thread to ${duration(points.at(-1).wall_s)} with ${ends[1]}`;
  return svgElement(
    "svg",
    { class: "curve", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": summary },
    levels.map(level),
    ticks.map(({ threads }) => label(threads, x(threads), height - bottom + 20, "middle")),
    label("threads", (left + width - right) / 2, height - 4, "middle"),
    line("perfect", ends.map((threads) => [threads, perfect(threads)])),
    line("forecast", points.map((point) => [point.threads, point.wall_s])),
    points.map(dot),
  );
}

function outlookCard(profile) {
  if (!profile.outlook) return null;
  const { points, measured_threads, assumptions } = profile.outlook;
  const measured = points.find(({ threads }) => threads === measured_threads);
  const limitOf = ({ limit, share, region: index }) => {
    if (!limit) return el("span.muted", "nothing yet");
    const region = profile.regions[index];
    return [`${limit} (${percent(share)})`, region && [" ", profile.regionLink(region)]];
  };
  const columns = [
    { title: "Threads", kind: "number", cell: (point) => (point === measured ? el("b", point.threads) : point.threads) },
    { title: "Wall", kind: "number", cell: (point) => duration(point.wall_s) },
    { title: "Speed-up", kind: "number", cell: (point) => `${threeDigits(measured.wall_s / point.wall_s)}×` },
    { title: "Limited by", cell: limitOf },
  ];
  const table = sortableTable({ label: "Predicted wall time", columns, rows: points });
  const lead =
    `Predicted from this run with ${plural(measured_threads, "thread")}, which is the filled dot. ` +
    "The dashed line is perfect scaling. Memory bandwidth and NUMA are not modelled.";
  return card(
    "With other numbers of threads",
    lead,
    el("div.outlook", outlookCurve(points, measured), table.element),
    el("details", el("summary", "Assumed"), listOf("ul.evidence", assumptions)),
  );
}

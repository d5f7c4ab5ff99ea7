// What the timeline says in words about a segment, an arrow, or its own limits.

const ARROWS_LISTED = 6;

function shareList(trace, shares) {
  const entries = trace.activities.map((name, at) => [name, `${ACTIVITY_NAMES[name]} ${percent(shares[at])}`]);
  const idle = 1 - sum(shares);
  return legend([
    ...entries.filter((_, at) => shares[at] > 0),
    ...(idle > 0.005 ? [["idle", `Idle ${percent(idle)}`]] : []),
  ]);
}

function describeSegment(trace, { lane, segment }) {
  const [begin, end, path] = [trace.begin[segment], trace.end[segment], trace.path[segment]];
  const activity = trace.activities[trace.activity[segment]];
  const when = `${duration((end - begin) / 1e9)} from ${moment(begin, (end - begin) / 100)}`;
  const where = trace.profile.pathLinks(path);
  const who =
    lane.members > 1 ? `${lane.label} (${plural(lane.members, lane.is_device ? "queue" : "thread")})` : lane.label;
  if (trace.isSummary[segment]) {
    return [
      el("p", el("b", who), ` · a summary of ${when}`),
      shareList(trace, trace.sharesOf(segment)),
      el("p", "Most of all in ", where),
    ];
  }
  return [el("p", swatch(activity), el("b", ACTIVITY_NAMES[activity]), ` · ${who} · ${when}`), el("p", "In ", where)];
}

function describeArrow(trace, { kind, from, to, size, tag }) {
  const isLaunch = kind === "launches";
  const what = isLaunch
    ? `Launch${size ? ` of a copy of ${byteSize(size)}` : ""}`
    : `Message of ${byteSize(size)}, tag ${tag}`;
  const end = ({ lane, path }) =>
    isLaunch || path === NO_PATH ? lane.label : `${lane.label} (${trace.profile.regionAt(path).label})`;
  const flight = duration(Math.max(to.time - from.time, 0) / 1e9);
  return el("p", el("b", what), ` from ${end(from)} to ${end(to)}, ${flight} later`);
}

function describeSelectedArrow(trace, arrow) {
  const precision = Math.abs(arrow.to.time - arrow.from.time) / 100;
  const end = (verb, { path, time }) =>
    el("p", `${verb} at ${moment(time, precision)} in `, trace.profile.pathLinks(path));
  const ends =
    arrow.kind === "launches" ? end("Launched", arrow.from) : [end("Sent", arrow.from), end("Received", arrow.to)];
  return [describeArrow(trace, arrow), ends];
}

function describeArrowsIn(trace, selected) {
  const found = trace.arrowsIn(selected);
  const more = found.length > ARROWS_LISTED && el("p.muted", `and ${count(found.length - ARROWS_LISTED)} more`);
  return [found.slice(0, ARROWS_LISTED).map((arrow) => describeArrow(trace, arrow)), more];
}

function arrowStatus(arrows, { drawn, inSight }, noun) {
  const shown =
    drawn.length < inSight && `${count(drawn.length)} of the ${count(inSight)} ${noun} in sight are drawn. `;
  const held =
    arrows.all.length < arrows.total &&
    `The page holds a random ${count(arrows.all.length)} of ${count(arrows.total)} ${noun}. `;
  return [shown, held];
}

// Says what has been summed, and gives the command for a page with more of what is in sight.
function detailStatus(trace, geometry) {
  const { lanes, range } = geometry;
  const step = largest(lanes, (lane) => lane.step_ns);
  if (!step && trace.messages.all.length === trace.messages.total) return null;
  const isFolded = lanes.some((lane) => lane.members > 1);
  const summed = isFolded
    ? `Lanes hold several threads each, summed in steps of ${duration(step / 1e9)}. `
    : step > 0 && `Stretches shorter than ${duration(step / 1e9)} are summed. `;
  const digits = clamp(Math.ceil(Math.log10(1e12 / (range.end - range.begin))), 0, 9);
  const isZoomed = range.end - range.begin < trace.profile.run.wall_s * 0.999e9;
  const isCropped = lanes.length < trace.lanes.length || trace.isPart;
  const options = [
    isZoomed && `--window ${(range.begin / 1e9).toFixed(digits)}:${(range.end / 1e9).toFixed(digits)}`,
    isCropped && trace.profile.run.ranks > 1 && `--ranks ${lanes[0].rank}-${lanes.at(-1).last_rank}`,
  ].filter(Boolean);
  const command = `opari-py report ${shellWord(trace.profile.run.folder)} ${options.join(" ")} -o detail.html`;
  return [summed, options.length > 0 && ["For more detail of what is in sight: ", el("code.command", command)]];
}

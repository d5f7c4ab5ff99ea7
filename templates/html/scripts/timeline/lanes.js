// Draws the lanes that are in sight: their names, their segments and the arrows between them.

// In CSS pixels.
const LOWEST_LABELLED_LANE = 13;
const NARROWEST_LABELLED_SEGMENT = 44;
const NARROWEST_DIVIDED_SEGMENT = 5;
const WIDTH_FOR_AN_ARROW = 14;
const ARROWHEAD = 6;

// Where times and lanes are on the canvas.
class Geometry {
  constructor({ canvas, trace, range, laneHeight, scroller: { scrollTop } }) {
    Object.assign(this, { range, laneHeight, scrollTop, width: canvas.clientWidth, height: canvas.clientHeight });
    this.gap = laneHeight >= 20 ? 4 : laneHeight >= 5 ? 1 : 0;
    this.lanes = trace.lanes.slice(this.rowAt(0), this.rowAt(this.height) + 1);
  }

  x(time) {
    return ((time - this.range.begin) / (this.range.end - this.range.begin)) * this.width;
  }

  timeAt(x) {
    return this.range.begin + (x / this.width) * (this.range.end - this.range.begin);
  }

  top(lane) {
    return lane.row * this.laneHeight - this.scrollTop + this.gap / 2;
  }

  middle(lane) {
    return (lane.row + 0.5) * this.laneHeight - this.scrollTop;
  }

  line(arrow) {
    const point = ({ lane, time }) => ({ x: this.x(time), y: this.middle(lane) });
    return { arrow, start: point(arrow.from), stop: point(arrow.to) };
  }

  rowAt(y) {
    return Math.floor((y + this.scrollTop) / this.laneHeight);
  }

  // A segment's left, top, width and height, cut to just beyond the canvas.
  box(lane, begin, end) {
    const [left, right] = [begin, end].map((time) => clamp(this.x(time), -4, this.width + 4));
    return [left, this.top(lane), right - left, this.laneHeight - this.gap];
  }
}

function drawLaneNames(canvas, geometry) {
  const context = freshContext(canvas);
  const every = geometry.laneHeight >= LOWEST_LABELLED_LANE ? 1 : roundStep(22 / geometry.laneHeight);
  context.font = context.font.replace("11px", "12px");
  context.textAlign = "right";
  context.fillStyle = colour("ink");
  for (const lane of geometry.lanes.filter(({ row }) => row % every === 0)) {
    const y = lane.row ? geometry.middle(lane) : Math.max(geometry.middle(lane), 6 - geometry.scrollTop);
    if (y > geometry.height - 5) break;
    context.fillText(lane.label, canvas.clientWidth - 10, y, canvas.clientWidth - 10);
  }
}

function drawLanes(canvas, trace, geometry, highlighted) {
  const painter = new Painter(canvas, trace);
  const columns = trace.emptyColumns(canvas.width);
  // Lanes lower than a pixel share one.
  for (const [top, lanes] of Map.groupBy(geometry.lanes, (lane) => Math.floor(geometry.top(lane) * devicePixelRatio))) {
    for (const column of columns) column.fill(0);
    for (const lane of lanes) trace.cover(columns, lane, geometry.range, 1 / lanes.length, highlighted);
    if (lanes.length === 1) sharpen(columns, trace, lanes[0], geometry.range, highlighted);
    const bottom = Math.floor((geometry.top(lanes[0]) + geometry.laneHeight - geometry.gap) * devicePixelRatio);
    painter.band(columns, top, Math.max(bottom, top + 1));
  }
  const context = painter.finish();
  if (geometry.laneHeight < LOWEST_LABELLED_LANE) return;
  for (const lane of geometry.lanes) labelSegments(context, trace, geometry, lane, highlighted);
}

// Gives a wide segment the whole of each column that it mostly covers, so that its edges are straight.
function sharpen(columns, trace, lane, range, highlighted) {
  const scale = columns[0].length / (range.end - range.begin);
  for (let at = trace.segmentFrom(lane, range.begin); at < lane.last && trace.begin[at] < range.end; at++) {
    if (trace.isSummary[at] || (trace.end[at] - trace.begin[at]) * scale < NARROWEST_DIVIDED_SEGMENT) continue;
    const [left, right] = [trace.begin[at], trace.end[at]].map((time) => Math.max((time - range.begin) * scale, 0));
    const own = highlighted && !highlighted[trace.path[at] + 1] ? columns.at(-1) : columns[trace.activity[at]];
    for (const x of [Math.floor(left), Math.floor(right)]) {
      if (x + 0.5 >= left && x + 0.5 < right) for (const column of columns) column[x] = +(column === own);
      else if (own[x] < 0.5 && columns.every((column) => column === own || !column[x])) own[x] = 0;
    }
  }
}

function labelSegments(context, trace, geometry, lane, highlighted) {
  const { range } = geometry;
  const shortest = geometry.timeAt(NARROWEST_DIVIDED_SEGMENT) - range.begin;
  for (let at = trace.segmentFrom(lane, range.begin); at < lane.last && trace.begin[at] < range.end; at++) {
    if (trace.isSummary[at] || trace.end[at] - trace.begin[at] < shortest) continue;
    const [left, top, width, height] = geometry.box(lane, trace.begin[at], trace.end[at]);
    // Two visits in a row may have one colour.
    context.fillStyle = `${colour("surface")}99`;
    context.fillRect(Math.round(left + width) - 1, top, 1, height);
    if (width < NARROWEST_LABELLED_SEGMENT) continue;
    const activity = trace.activities[trace.activity[at]];
    const region = trace.profile.regionAt(trace.path[at]);
    const names = region && activity !== "flush" ? [nameOf(region), region.label] : [ACTIVITY_NAMES[activity]];
    const texts =
      activity === "wait" || activity === "copy" ? [...names.map((name) => `${activity} · ${name}`), activity] : names;
    const start = Math.max(left, 0) + 5;
    const fitting = texts.find((text) => start + context.measureText(text).width < left + width - 4);
    context.fillStyle = colour(highlighted && !highlighted[trace.path[at] + 1] ? "muted" : `on-${activity}`);
    if (fitting) context.fillText(fitting, start, top + height / 2 + 0.5);
  }
}

// Returns how many are in sight, and those that it drew, with the ends of their lines.
function drawArrows(context, arrows, geometry, isDashed) {
  const { range, height } = geometry;
  const inSight = arrows.all.filter(({ from, to }) => {
    if (to.time < range.begin || from.time > range.end) return false;
    const [start, stop] = [geometry.middle(from.lane), geometry.middle(to.lane)];
    return (start >= 0 && start <= height) || (stop >= 0 && stop <= height);
  });
  // Arrows between neighbours in a tall timeline do not cover one another.
  const meanRise = sum(inSight, ({ from, to }) => Math.abs(from.lane.row - to.lane.row)) / inSight.length;
  const layers = clamp(height / (3 * meanRise * geometry.laneHeight + 40), 1, 8);
  const room = (layers * geometry.width) / WIDTH_FOR_AN_ARROW;
  const onlyPasses = ({ from, to }) => from.time < range.begin && to.time > range.end;
  const chosen = lowest(inSight, Math.floor(room), (arrow) => arrow.lot + onlyPasses(arrow));
  const drawn = chosen.map((arrow) => geometry.line(arrow));
  context.save();
  context.strokeStyle = context.fillStyle = colour("ink");
  context.setLineDash(isDashed ? [3, 3] : []);
  for (const { arrow, start, stop } of drawn) {
    context.globalAlpha = onlyPasses(arrow) ? 0.2 : chosen.length < inSight.length ? 0.5 : 0.85;
    drawArrow(context, start, stop, Math.min(ARROWHEAD, geometry.laneHeight + 2));
  }
  context.restore();
  return { drawn, inSight: inSight.length };
}

// A rim in the page's colour sets it off from the lanes and the other arrows.
function drawSelectedArrow(context, { arrow, start, stop }) {
  context.save();
  for (const [paint, width, head, dashes] of [
    ["surface", 7, 2.5 * ARROWHEAD, []],
    ["ink", 3, 2 * ARROWHEAD, arrow.kind === "launches" ? [6, 3] : []],
  ]) {
    context.strokeStyle = context.fillStyle = colour(paint);
    context.lineWidth = width;
    context.setLineDash(dashes);
    drawArrow(context, start, stop, head);
  }
  context.restore();
}

function lowest(items, most, valueOf) {
  const limit = new Float64Array(items.map(valueOf)).sort()[most] ?? Infinity;
  return items.filter((item) => valueOf(item) < limit);
}

function drawArrow(context, start, stop, head) {
  const angle = Math.atan2(stop.y - start.y, stop.x - start.x);
  context.beginPath();
  context.moveTo(start.x, start.y);
  context.lineTo(stop.x, stop.y);
  context.stroke();
  context.beginPath();
  context.moveTo(stop.x, stop.y);
  for (const turn of [-0.45, 0.45])
    context.lineTo(stop.x - head * Math.cos(angle + turn), stop.y - head * Math.sin(angle + turn));
  context.fill();
}

function distanceToLine({ x, y }, { start, stop }) {
  const [run, rise] = [stop.x - start.x, stop.y - start.y];
  const along = clamp(((x - start.x) * run + (y - start.y) * rise) / (run ** 2 + rise ** 2) || 0, 0, 1);
  return Math.hypot(start.x + along * run - x, start.y + along * rise - y);
}

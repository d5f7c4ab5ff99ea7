// The timeline's state: which time and lanes are in sight, and what is selected.

const SHORTEST_RANGE_NS = 100;
// In CSS pixels.
const LANE_HEIGHTS = [0.125, 0.25, 0.5, 1, 2, 3, 5, 8, 13, 20, 28, 40];
const ROOM_AROUND_LANES = 440;
const ARROW_REACH = 3;

class Timeline {
  constructor(trace) {
    this.trace = trace;
    this.range = trace.whole;
    this.selected = null;
    this.highlighted = null;
    this.showsArrows = true;
    this.laneHeight = LANE_HEIGHTS.findLast((height) => height * trace.lanes.length <= this.room) ?? LANE_HEIGHTS[0];
    this.#build();
    keepDrawn(this.axis, () => {
      drawActivity(this.map, trace, trace.whole);
      this.#draw();
    });
    this.scroller.addEventListener("scroll", () => this.redraw());
  }

  get room() {
    return Math.max(innerHeight - ROOM_AROUND_LANES, 260);
  }

  get length() {
    return this.range.end - this.range.begin;
  }

  #build() {
    const canvas = (name) => el(`canvas.${name}`, { "aria-hidden": "true" });
    [this.map, this.axis, this.activity, this.names] = ["map", "axis", "activity", "names"].map(canvas);
    const label = "Timeline. The arrow keys move, plus and minus zoom, and Enter shows the source.";
    this.canvas = el("canvas.lanes", { tabindex: 0, role: "application", "aria-label": label });
    [this.lens, this.band, this.cursor] = ["lens", "band", "cursor"].map((name) => el(`i.${name}`, { hidden: true }));
    this.inSight = el("div.track.in-sight", this.names, el("div", this.canvas, this.cursor));
    this.spacer = el("div", this.inSight);
    this.scroller = el("div.scroller", { tabindex: -1 }, this.spacer);
    this.readout = el("output.range-readout", { "aria-live": "off" });
    this.status = el("p.muted.status");
    this.details = el(
      "div.details",
      { "aria-live": "polite" },
      el("p.muted", "Select a stretch of a lane to see what it was."),
    );
    const track = (name, ...children) => el("div.track", el("span.muted", name), el("div", children));
    const threads = sum(this.trace.lanes, (lane) => (lane.is_device ? 0 : lane.members));
    this.element = el(
      "div.timeline",
      el(
        "div.above",
        track("", this.map, this.lens),
        track("", this.axis),
        track(plural(threads, "thread"), this.activity),
      ),
      this.scroller,
      this.band,
    );
    this.element.style.setProperty(
      "--gutter",
      `${clamp(largest(this.trace.lanes, (lane) => lane.label.length) * 7 + 12, 96, 230)}px`,
    );
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.axis.clientWidth && this.#draw());
  }

  #layOut() {
    const height = Math.ceil(this.laneHeight * this.trace.lanes.length);
    this.spacer.style.height = `${height}px`;
    this.scroller.style.height = this.inSight.style.height = `${Math.min(height, this.room)}px`;
  }

  #draw() {
    const { trace, range, highlighted } = this;
    this.#layOut();
    const geometry = (this.geometry = new Geometry(
      this.canvas,
      trace,
      range,
      this.laneHeight,
      this.scroller.scrollTop,
    ));
    drawAxis(this.axis, range);
    this.activityColumns = drawActivity(this.activity, trace, range, highlighted);
    drawLaneNames(this.names, geometry);
    drawLanes(this.canvas, trace, geometry, highlighted);
    const arrowNotes = this.#drawArrows();
    this.#placeCursor();
    const whole = trace.whole.end - trace.whole.begin;
    this.lens.hidden = false;
    Object.assign(this.lens.style, {
      left: cssShare((range.begin - trace.whole.begin) / whole),
      width: cssShare(this.length / whole),
    });
    const [from, to] = [range.begin, range.end].map((time) => moment(time, this.length / 100, range.end));
    fill(this.readout, el("b", duration(this.length / 1e9)), ` from ${from} to ${to}`);
    fill(this.status, arrowNotes, detailStatus(trace, geometry));
  }

  #drawArrows() {
    this.drawnArrows = [];
    return (this.showsArrows ? ["messages", "launches"] : []).map((kind) => {
      const result = drawArrows(this.canvas.getContext("2d"), this.trace[kind], this.geometry, kind === "launches");
      this.drawnArrows.push(...result.drawn);
      return arrowStatus(this.trace[kind], result, kind);
    });
  }

  #placeCursor() {
    this.cursor.hidden = !this.selected;
    if (!this.selected) return;
    const { lane, segment } = this.selected;
    const box = this.geometry.box(lane, this.trace.begin[segment], this.trace.end[segment]);
    ["left", "top", "width", "height"].forEach((side, at) => (this.cursor.style[side] = `${box[at]}px`));
  }

  showRange(begin, end) {
    const { whole } = this.trace;
    const length = Math.min(Math.max(end - begin, SHORTEST_RANGE_NS), whole.end - whole.begin);
    begin = clamp((begin + end - length) / 2, whole.begin, whole.end - length);
    this.range = { begin, end: begin + length };
    this.redraw();
  }

  showAll() {
    this.showRange(this.trace.whole.begin, this.trace.whole.end);
  }

  // The moment `anchor` stays where it is.
  zoom(factor, anchor = this.#focusTime()) {
    factor = Math.min(factor, this.length / SHORTEST_RANGE_NS);
    this.showRange(anchor - (anchor - this.range.begin) / factor, anchor + (this.range.end - anchor) / factor);
  }

  pan(time) {
    this.showRange(this.range.begin + time, this.range.end + time);
  }

  zoomToSelected() {
    if (!this.selected) return;
    const [begin, end] = [this.trace.begin[this.selected.segment], this.trace.end[this.selected.segment]];
    this.showRange(begin - (end - begin), end + (end - begin));
  }

  resizeLanes(steps) {
    const topRow = this.scroller.scrollTop / this.laneHeight;
    this.laneHeight = LANE_HEIGHTS[LANE_HEIGHTS.indexOf(this.laneHeight) + steps] ?? this.laneHeight;
    this.#layOut();
    this.scroller.scrollTop = topRow * this.laneHeight;
    if (this.selected) this.#scrollTo(this.selected.lane);
    this.redraw();
  }

  #focusTime() {
    const { range, selected } = this;
    return selected && selected.time >= range.begin && selected.time <= range.end
      ? selected.time
      : range.begin + this.length / 2;
  }

  #scrollTo({ row }) {
    const { scroller, laneHeight } = this;
    scroller.scrollTop = clamp(scroller.scrollTop, (row + 1) * laneHeight - scroller.clientHeight, row * laneHeight);
  }

  // Of the segments under a pixel, the longest.
  segmentAt({ x, y }) {
    const { trace, geometry } = this;
    const lane = trace.lanes[geometry.rowAt(y)];
    if (!lane) return null;
    const [from, to] = [geometry.timeAt(x - 0.5), geometry.timeAt(x + 0.5)];
    let [segment, longest] = [null, 0];
    for (let at = trace.segmentFrom(lane, from); at < lane.last && trace.begin[at] < to; at++) {
      const length = Math.min(trace.end[at], to) - Math.max(trace.begin[at], from);
      if (length > longest) [segment, longest] = [at, length];
    }
    return segment === null
      ? null
      : { lane, segment, time: clamp(geometry.timeAt(x), trace.begin[segment], trace.end[segment] - 1) };
  }

  arrowAt(point) {
    return this.drawnArrows.find((line) => distanceToLine(point, line) <= ARROW_REACH);
  }

  // `time` is where the selection stays while it moves from lane to lane.
  select({ lane, segment, time }) {
    const { trace, range } = this;
    const [begin, end] = [trace.begin[segment], trace.end[segment]];
    this.selected = { lane, segment, time: time ?? (begin + end) / 2 };
    if (end <= range.begin || begin >= range.end)
      this.pan((end <= range.begin ? end : begin) - range.begin - this.length / 2);
    this.#scrollTo(lane);
    fill(this.details, describeSegment(trace, this.selected), describeArrowsIn(trace, this.selected));
    this.redraw();
  }

  moveAlong(step) {
    if (!this.selected) return this.moveAcross(1);
    const { lane, segment } = this.selected;
    for (let at = segment + step; at >= lane.first && at < lane.last; at += step) {
      if (!this.highlighted || this.highlighted[this.trace.path[at] + 1]) return this.select({ lane, segment: at });
    }
  }

  moveAcross(step) {
    const { trace, selected } = this;
    const time = selected?.time ?? this.range.begin;
    const lanes =
      selected && step < 0
        ? trace.lanes.slice(0, selected.lane.row).reverse()
        : trace.lanes.slice((selected?.lane.row ?? -1) + 1);
    const lane = lanes.find(({ count }) => count > 0);
    if (lane) this.select({ lane, segment: Math.min(trace.segmentFrom(lane, time), lane.last - 1), time });
  }

  goToSource() {
    if (this.selected) this.trace.profile.goToSource(this.trace.path[this.selected.segment]);
  }
}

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
    // A segment, and an arrow. With both, the arrow is the selection, and the keys go on from the segment.
    this.selected = null;
    this.selectedArrow = null;
    this.highlighted = null;
    this.showsArrows = true;
    this.laneHeight = LANE_HEIGHTS.findLast((height) => height * trace.lanes.length <= this.room) ?? LANE_HEIGHTS[0];
    this.scrollTop = 0;
    this.#recall();
    this.#build();
    this.#describe();
    keepDrawn(this.axis, () => {
      drawActivity(this.map, trace, trace.whole);
      this.#draw();
    });
    this.scroller.addEventListener("scroll", () => {
      if (!this.scroller.clientWidth) return;
      this.scrollTop = this.scroller.scrollTop;
      this.redraw();
    });
  }

  #keep() {
    const { range, laneHeight, scrollTop, showsArrows, selected, selectedArrow } = this;
    choices.keep("timeline", {
      settings: { range, laneHeight, scrollTop, showsArrows },
      selected: selected && { ...selected, lane: selected.lane.row },
      arrow: selectedArrow && { kind: selectedArrow.kind, index: selectedArrow.index },
    });
  }

  #recall() {
    const { settings, selected, arrow } = choices.recall("timeline") ?? {};
    Object.assign(this, settings);
    if (selected) this.selected = { ...selected, lane: this.trace.lanes[selected.lane] };
    if (arrow) this.selectedArrow = this.trace[arrow.kind].all[arrow.index];
  }

  // For when the view is shown, since hidden lanes cannot be scrolled.
  resume() {
    this.#layOut();
    this.scroller.scrollTop = this.scrollTop;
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
    this.details = el("div.details", { "aria-live": "polite" });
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
    this.#keep();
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
    const geometry = (this.geometry = new Geometry(this));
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
    const context = this.canvas.getContext("2d");
    const notes = (this.showsArrows ? ["messages", "launches"] : []).map((kind) => {
      const result = drawArrows(context, this.trace[kind], this.geometry, kind === "launches");
      this.drawnArrows.push(...result.drawn);
      return arrowStatus(this.trace[kind], result, kind);
    });
    if (this.selectedArrow) {
      this.drawnArrows.push(this.geometry.line(this.selectedArrow));
      drawSelectedArrow(context, this.drawnArrows.at(-1));
    }
    return notes;
  }

  #describe() {
    const { trace, selected, selectedArrow, details } = this;
    if (selectedArrow) fill(details, describeSelectedArrow(trace, selectedArrow));
    else if (selected) fill(details, describeSegment(trace, selected), describeArrowsIn(trace, selected));
    else fill(details, el("p.muted", "Select a stretch of a lane, or an arrow, to see what it was."));
  }

  #placeCursor() {
    this.cursor.hidden = !this.selected || this.selectedArrow !== null;
    if (this.cursor.hidden) return;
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

  showArrows(areShown) {
    this.showsArrows = areShown;
    this.#selectArrow(null);
  }

  zoomToSelected() {
    const { trace, selected, selectedArrow: arrow } = this;
    if (!arrow && !selected) return;
    // Hosts' clocks may differ by more than a message takes.
    const [begin, end] = arrow
      ? [arrow.from.time, arrow.to.time].sort((a, b) => a - b)
      : [trace.begin[selected.segment], trace.end[selected.segment]];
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
    const { range, selected, selectedArrow: arrow } = this;
    const time = arrow ? (arrow.from.time + arrow.to.time) / 2 : selected?.time;
    return time >= range.begin && time <= range.end ? time : range.begin + this.length / 2;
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

  // Of those within reach, the nearest.
  arrowAt(point) {
    const near = this.drawnArrows.filter((line) => distanceToLine(point, line) <= ARROW_REACH);
    return near.sort((a, b) => distanceToLine(point, a) - distanceToLine(point, b))[0]?.arrow;
  }

  // Where there is nothing, nothing stays selected, so a double click never opens an earlier selection's source.
  selectAt(point) {
    const [arrow, found] = [this.arrowAt(point), this.segmentAt(point)];
    if (found && !arrow) return this.select(found);
    this.selected = arrow ? this.#segmentOf(arrow.from) : null;
    this.#selectArrow(arrow ?? null);
  }

  #segmentOf({ lane, time }) {
    const segment = Math.min(this.trace.segmentFrom(lane, time), lane.last - 1);
    return lane.count > 0 ? { lane, segment, time } : null;
  }

  // A message arrives as its receive ends, which is a moment too late to be in that segment.
  #endOf({ kind, from, to }, step) {
    return this.#segmentOf(step < 0 ? from : { lane: to.lane, time: kind === "messages" ? to.time - 1 : to.time });
  }

  #selectArrow(arrow) {
    this.selectedArrow = arrow;
    this.#describe();
    this.redraw();
  }

  // Steps through the arrows of the selected segment, and then back to the segment.
  selectNextArrow() {
    if (!this.selected) return;
    const arrows = this.trace.arrowsIn(this.selected);
    this.#selectArrow(arrows[arrows.indexOf(this.selectedArrow) + 1] ?? null);
  }

  // `time` is where the selection stays while it moves from lane to lane.
  select({ lane, segment, time }) {
    const { trace, range } = this;
    const [begin, end] = [trace.begin[segment], trace.end[segment]];
    this.selected = { lane, segment, time: time ?? (begin + end) / 2 };
    if (end <= range.begin || begin >= range.end)
      this.pan((end <= range.begin ? end : begin) - range.begin - this.length / 2);
    this.#scrollTo(lane);
    this.#selectArrow(null);
  }

  moveAlong(step) {
    const arrowEnd = this.selectedArrow && this.#endOf(this.selectedArrow, step);
    if (arrowEnd) return this.select(arrowEnd);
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
    if (lane) this.select(this.#segmentOf({ lane, time }));
  }

  goToSource() {
    const { trace, selected, selectedArrow: arrow } = this;
    if (arrow) trace.profile.goToSource(arrow.from.path, arrow.to.path);
    else if (selected) trace.profile.goToSource(trace.path[selected.segment]);
  }
}

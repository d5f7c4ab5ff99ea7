// What the pointer and the keys do in the timeline.

// In CSS pixels; a shorter drag is a click.
const SHORTEST_DRAG = 4;
const WHEEL_PIXELS_TO_DOUBLE = 150;

function listenToKeys(timeline) {
  const zoomIn = () => timeline.zoom(2);
  onKeys(timeline.canvas, {
    ArrowLeft: () => timeline.moveAlong(-1),
    ArrowRight: () => timeline.moveAlong(1),
    ArrowUp: () => timeline.moveAcross(-1),
    ArrowDown: () => timeline.moveAcross(1),
    "Shift+ArrowLeft": () => timeline.pan(-timeline.length / 4),
    "Shift+ArrowRight": () => timeline.pan(timeline.length / 4),
    "Shift+ArrowUp": () => timeline.resizeLanes(1),
    "Shift+ArrowDown": () => timeline.resizeLanes(-1),
    "+": zoomIn,
    "=": zoomIn,
    "-": () => timeline.zoom(1 / 2),
    a: () => timeline.selectNextArrow(),
    f: () => timeline.zoomToSelected(),
    Escape: () => timeline.showAll(),
    Enter: () => timeline.goToSource(),
    s: () => timeline.goToSource(),
  });
}

function listenToPointer(timeline) {
  const { trace, canvas, activity, map } = timeline;
  for (const element of [canvas, activity]) {
    onDrag(element, (press) => (press.shiftKey ? panning(timeline) : banding(timeline, element)));
    element.addEventListener("wheel", (event) => turnWheel(timeline, event), { passive: false });
    element.addEventListener("pointerleave", hideTooltip);
  }
  onDrag(map, () => {
    const centre = (_, { x }) => {
      const time = trace.whole.begin + (x / map.clientWidth) * (trace.whole.end - trace.whole.begin);
      timeline.pan(time - timeline.range.begin - timeline.length / 2);
    };
    return { move: centre, drop: centre };
  });
  canvas.addEventListener("dblclick", () => timeline.goToSource());
  canvas.addEventListener("pointermove", (event) => {
    const point = pointIn(canvas, event);
    const [arrow, found] = event.buttons ? [] : [timeline.arrowAt(point), timeline.segmentAt(point)];
    canvas.style.cursor = arrow ? "pointer" : "";
    showTooltip(
      event,
      (arrow || found) && [arrow && describeArrow(trace, arrow), found && describeSegment(trace, found)],
    );
  });
  activity.addEventListener("pointermove", (event) => {
    const { x } = pointIn(activity, event);
    const shares = timeline.activityColumns.map((column) => column[Math.floor(x * devicePixelRatio)] ?? 0);
    const when = el("b", moment(timeline.geometry.timeAt(x), timeline.length / activity.clientWidth));
    showTooltip(event, !event.buttons && !timeline.highlighted ? [when, shareList(trace, shares)] : null);
  });
}

// `begin(press)` returns what to do on each move and on the drop. Both are told the first point and the present one.
function onDrag(element, begin) {
  element.addEventListener("pointerdown", (press) => {
    if (press.button !== 0) return;
    const [{ move, drop, end }, start, listening] = [begin(press), pointIn(element, press), new AbortController()];
    const listen = (type, listener) => element.addEventListener(type, listener, { signal: listening.signal });
    element.setPointerCapture(press.pointerId);
    listen("pointermove", (event) => move(start, pointIn(element, event)));
    listen("pointerup", (event) => drop?.(start, pointIn(element, event)));
    listen("lostpointercapture", () => {
      listening.abort();
      end?.();
    });
  });
}

function panning(timeline) {
  const { geometry } = timeline;
  return {
    move(start, now) {
      const time = geometry.timeAt(start.x) - geometry.timeAt(now.x);
      timeline.showRange(geometry.range.begin + time, geometry.range.end + time);
    },
  };
}

function banding(timeline, element) {
  const { band, geometry } = timeline;
  const edges = (start, now) => [start.x, clamp(now.x, 0, geometry.width)].sort((a, b) => a - b);
  return {
    move(start, now) {
      const [left, right] = edges(start, now);
      band.hidden = right - left < SHORTEST_DRAG;
      Object.assign(band.style, { left: `calc(var(--gutter) + ${left}px)`, width: `${right - left}px` });
    },
    drop(start, now) {
      const [left, right] = edges(start, now);
      if (right - left >= SHORTEST_DRAG) return timeline.showRange(geometry.timeAt(left), geometry.timeAt(right));
      if (element === timeline.canvas) timeline.selectAt(start);
    },
    end: () => (band.hidden = true),
  };
}

// A plain turn is left to scroll the lanes and the page. A pinch arrives as a turn with Ctrl.
function turnWheel(timeline, event) {
  const sideways = event.shiftKey
    ? event.deltaX + event.deltaY
    : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
  if (event.ctrlKey || event.metaKey) {
    const anchor =
      timeline.range.begin + (pointIn(timeline.canvas, event).x / timeline.geometry.width) * timeline.length;
    timeline.zoom(2 ** (-event.deltaY / WHEEL_PIXELS_TO_DOUBLE), anchor);
  } else if (sideways) timeline.pan((sideways / timeline.geometry.width) * timeline.length);
  else return;
  event.preventDefault();
}

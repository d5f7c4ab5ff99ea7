// The timeline's lanes and arrows. Times are in nanoseconds; a `range` has a begin and an end.

const ACTIVITY_NAMES = {
  work: "OpenMP work",
  application: "Outside OpenMP",
  offload: "Offloaded work",
  copy: "Copying",
  mpi: "MPI",
  wait: "Waiting",
  flush: "Writing the trace",
};

let loadedTrace;

function loadTrace(profile) {
  return (loadedTrace ??= block("timeline").then((timeline) => new Trace(profile, timeline)));
}

// A lane owns the segments from `first` to before `last`. A segment is one stretch in one call path and activity; or
// a summary, which has each activity's share and names the call path that took the most time.
class Trace {
  constructor(profile, { window_ns, is_part, damage, activities, lanes, segments, messages, launches }) {
    Object.assign(this, { profile, activities, damage, isPart: is_part });
    this.whole = { begin: window_ns[0], end: window_ns[1] };
    this.#readSegments(segments);
    let first = 0;
    const numbered = lanes.map((lane) => ({ ...lane, first, last: (first += lane.count) }));
    // A process's devices follow its threads.
    this.lanes = numbered.toSorted((a, b) => a.process - b.process);
    this.lanes.forEach((lane, row) => (lane.row = row));
    this.messages = readArrows(messages, numbered, "messages");
    this.launches = readArrows(launches, numbered, "launches");
  }

  #readSegments({ gap_ns, length_ns, path, activity, shares, whole }) {
    const [begin, end, isSummary] = [Float64Array, Float64Array, Uint8Array].map((Kind) => new Kind(path.length));
    for (let at = 0, time = 0; at < path.length; at++) {
      begin[at] = time += gap_ns[at];
      end[at] = time += length_ns[at];
    }
    this.shares = this.activities.map((name) => shares[name]);
    for (const share of this.shares) for (let at = 0; at < share.length; at++) if (share[at]) isSummary[at] = 1;
    Object.assign(this, { begin, end, path, activity, isSummary, wholeShare: whole });
  }

  // The segment that holds a moment, or else the next; `lane.last` if there is none.
  segmentFrom(lane, time) {
    return bisect(lane.first, lane.last, (at) => this.end[at] > time);
  }

  // The arrows that start or end in a segment.
  arrowsIn({ lane, segment }) {
    const isIn = (end) => end.lane === lane && end.time >= this.begin[segment] && end.time <= this.end[segment];
    return [this.messages, this.launches].flatMap(({ all }) => all.filter(({ from, to }) => isIn(from) || isIn(to)));
  }

  sharesOf(segment) {
    return this.shares.map((shares) => shares[segment] / this.wholeShare);
  }

  usedActivities(lanes) {
    const isUsed = (activity) => (lane) =>
      this.activity.subarray(lane.first, lane.last).includes(activity) ||
      this.shares[activity].subarray(lane.first, lane.last).some((share) => share > 0);
    return this.activities.filter((_, activity) => lanes.some(isUsed(activity)));
  }

  // Which call paths lie in a region. Entry 0 is for no path.
  pathsIn(region) {
    const { paths } = this.profile;
    const isIn = new Uint8Array(paths.region.length + 1);
    paths.region.forEach((index, path) => (isIn[path + 1] = index === region.index || isIn[paths.parent[path] + 1]));
    return isIn;
  }

  // Adds to each of `columns`, which divide the range evenly, how much of it each activity covers in a lane. With
  // `highlighted` paths, all others count as one more activity.
  cover(columns, lane, range, weight, highlighted) {
    const { begin, end, path, activity, isSummary, shares, wholeShare } = this;
    const width = columns[0].length;
    const scale = width / (range.end - range.begin);
    for (let at = this.segmentFrom(lane, range.begin); at < lane.last && begin[at] < range.end; at++) {
      const left = Math.max((begin[at] - range.begin) * scale, 0);
      const right = Math.min((end[at] - range.begin) * scale, width);
      const dimmed = highlighted && !highlighted[path[at] + 1] ? columns[shares.length] : null;
      if (!isSummary[at]) spread(dimmed ?? columns[activity[at]], left, right, weight);
      else {
        for (let kind = 0; kind < shares.length; kind++) {
          if (shares[kind][at]) spread(dimmed ?? columns[kind], left, right, (weight * shares[kind][at]) / wholeShare);
        }
      }
    }
  }

  // The cover of all threads together. The last answer is kept: scrolling the lanes asks for it again and again.
  activityColumns(width, range, highlighted) {
    const question = [width, range, highlighted];
    if (this.lastActivity?.question.every((part, at) => part === question[at])) return this.lastActivity.columns;
    const columns = this.emptyColumns(width);
    const lanes = this.lanes.filter((lane) => !lane.is_device);
    const threads = sum(lanes, (lane) => lane.members);
    for (const lane of lanes) this.cover(columns, lane, range, lane.members / threads, highlighted);
    this.lastActivity = { question, columns };
    return columns;
  }

  emptyColumns(width) {
    return [...this.activities, "dimmed"].map(() => new Float32Array(width));
  }
}

function spread(column, left, right, weight) {
  for (let x = Math.floor(left); x < right; x++) column[x] += (Math.min(x + 1, right) - Math.max(x, left)) * weight;
}

// `total` counts those too that the page had no room for.
function readArrows(packed, lanes, kind) {
  let sent = 0;
  const all = Array.from(packed.flight_ns, (flight, at) => ({
    kind,
    index: at,
    from: { lane: lanes[packed.from_lane[at]], time: (sent += packed.since_last_ns[at]), path: packed.from_path[at] },
    to: { lane: lanes[packed.to_lane[at]], time: sent + flight, path: packed.to_path[at] },
    size: packed.size[at],
    tag: packed.tag[at],
    // Where not all can be drawn, the lowest lots are, so that zooming only ever adds arrows.
    lot: (at * 0.618033988749895) % 1,
  }));
  return { all, total: packed.total };
}

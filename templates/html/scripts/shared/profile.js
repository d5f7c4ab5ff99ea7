// The run's regions and call paths, and the links that lead from them to the source.

const NO_PATH = -1;

class Profile {
  constructor({ run, advice, regions, paths, files, samples, drift, outlook }) {
    Object.assign(this, { run, advice, paths, files, samples, drift, outlook });
    this.regions = regions.map((region, index) => ({ ...region, index, own_s: region.exclusive_s + region.wait_s }));
    // Those with figures, the costliest first.
    this.visited = this.regions.filter((region) => "visits" in region).sort((a, b) => b.own_s - a.own_s);
    this.ownSeconds = sum(this.visited, (region) => region.own_s);
    this.fileIndex = new Map(files.map((file, index) => [file.name, index]));
    this.callers = this.#callers();
  }

  // For a region without a source line, the region with one in which it spent the most time.
  #callers() {
    const { paths } = this;
    const nearest = [];
    const heaviest = new Map();
    paths.region.forEach((index, path) => {
      const around = nearest[paths.parent[path]];
      const time = paths.work_ns[path] + paths.wait_ns[path];
      nearest[path] = this.hasSource(this.regions[index]) ? this.regions[index] : around;
      if (around && time >= (heaviest.get(index)?.time ?? 0)) heaviest.set(index, { time, around });
    });
    return new Map([...heaviest].map(([index, { around }]) => [index, around]));
  }

  hasSource({ file, line }) {
    return line > 0 && this.fileIndex.has(file);
  }

  metricAmount(name, amount) {
    return { seconds: duration, bytes: byteSize, count }[this.run.units[name]](amount);
  }

  metricFigure(name, amount) {
    return [metricTitle(name), this.metricAmount(name, amount)];
  }

  regionAt(path) {
    return this.regions[this.paths.region[path]];
  }

  // Outermost first.
  regionsAlong(path) {
    const regions = [];
    for (; path !== NO_PATH; path = this.paths.parent[path]) regions.push(this.regionAt(path));
    return regions.reverse();
  }

  // `place` is anything with a file and a line.
  sourceAddress(place) {
    return place && this.hasSource(place) ? `#source/${this.fileIndex.get(place.file)}/${place.line}` : null;
  }

  // Of the first of the call paths that has any.
  goToSource(...paths) {
    const innermost = (path) => this.regionsAlong(path).findLast((region) => this.hasSource(region));
    const address = this.sourceAddress(paths.map(innermost).find(Boolean));
    if (address) location.hash = address;
  }

  sourceLink(place) {
    const href = this.sourceAddress(place);
    return href ? el("a.place", { href }, placeParts(place)) : el("span.place.muted", placeParts(place));
  }

  // An MPI call has no line of its own, so it links to the region around it.
  regionLink(region) {
    const caller = !this.hasSource(region) && this.callers.get(region.index);
    return caller ? [el("span.muted", "in "), this.sourceLink(caller)] : this.sourceLink(region);
  }

  pathLinks(path) {
    if (path === NO_PATH) return "no region";
    const step = (region) => el("li", el("b", region.label), " ", this.sourceLink(region));
    return el("ol.path", { "aria-label": "Call path" }, this.regionsAlong(path).map(step));
  }
}

function placeOf({ file, line }) {
  return line ? `${file}:${line}` : (file ?? "");
}

// In a table, the folders get what room the file's name and the line leave.
function placeParts(place) {
  const text = placeOf(place);
  const nameStart = text.lastIndexOf("/") + 1;
  const style = { maxWidth: `max(2ch, var(--name-width) - ${text.length - nameStart}ch)` };
  const folders = el("span.folders", { style, title: text }, el("bdi", { dir: "ltr" }, text.slice(0, nameStart)));
  return [nameStart > 0 && folders, text.slice(nameStart)];
}

function nameOf(region) {
  return `${region.label} ${placeOf(region)}`.trim();
}

function viewLinks({ index }) {
  const link = (view) => el("a", { href: `#${view}/${index}` }, view);
  return [link("threads"), hasBlock("timeline") && link("timeline")];
}

// A region's own time, as the parts of a bar.
function ownParts(region) {
  return region.group === "mpi"
    ? [["mpi", region.own_s]]
    : [
        [region.activity, region.exclusive_s],
        ["wait", region.wait_s],
      ];
}

// Null where there is no duration.
function timeOf(region, name) {
  return region.counted ? null : region[name];
}

// Null where the waiting is not known.
function waitOf(region) {
  return region.wait_measured || region.wait_s ? timeOf(region, "wait_s") : null;
}

function waitText(region) {
  return (!region.wait_measured && region.wait_s ? "> " : "") + duration(waitOf(region));
}

// What a reader must know before trusting a region's figures.
const CAVEATS = [
  {
    tag: "throttled",
    holds: (region) => region.untimed_visits > 0,
    meaning:
      "It is so short and frequent that all its visits were counted, but only some were timed. " +
      "The time of the others counts for the region around it.",
  },
  { tag: "open", holds: (region) => region.open, meaning: "It had not been left when its process died." },
  {
    tag: "cut short",
    holds: (region) => region.cut_short,
    meaning: "A visit was ended by the end of a region around it.",
  },
];

function caveats(region) {
  return CAVEATS.filter(({ holds }) => holds(region)).map(({ tag, meaning }) =>
    el("span.tag", { title: meaning }, tag),
  );
}

// Explains the tags that any of the regions has.
function caveatKey(regions) {
  const used = CAVEATS.filter(({ holds }) => regions.some(holds));
  const pairs = used.map(({ tag, meaning }) => [el("span.tag", tag), meaning]);
  return pairs.length > 0 && termList("dl.glossary", pairs);
}

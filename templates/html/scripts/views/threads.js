// A bar of work and waiting for each thread, in the whole run or in one region.

const WHOLE_RUN = -1;
const MOST_CHOICES = 500;

// Times are in seconds, and means over the threads of a row.
function barsOf(grouping, subject) {
  const first = bisect(0, grouping.subject.length, (at) => grouping.subject[at] >= subject);
  const bars = [];
  for (let at = first; grouping.subject[at] === subject; at++) {
    const bar = { row: grouping.row[at], label: grouping.labels[grouping.row[at]], threads: grouping.threads[at] };
    for (const name of ["work", "other", "wait", "mpi", "least", "most"]) bar[name] = grouping[`${name}_ns`][at] / 1e9;
    bars.push({ ...bar, total: bar.work + bar.other + bar.wait + bar.mpi });
  }
  return bars;
}

// A list of the costliest regions, to which `choose` adds any other that is asked for.
function regionChooser(profile, label, none, view) {
  const costliest = profile.visited.slice(0, MOST_CHOICES).map((region) => [region.index, nameOf(region)]);
  const { select, element } = chooser(label, [["", none], ...costliest], (index) => {
    location.replace(`#${view}/${index}`);
  });
  function choose(region) {
    select.value = region?.index ?? "";
    if (select.selectedIndex < 0) select.append(el("option", { value: region.index, selected: true }, nameOf(region)));
  }
  return { element, choose };
}

async function threadsView(profile) {
  const groupings = await block("bars");
  let [region, rowsBy] = [undefined, choices.recall("threads/rows") ?? "place"];
  const subject = regionChooser(profile, "In", "The whole run", "threads");
  const rows = chooser(
    "Rows",
    [
      ["place", "By rank"],
      ["number", "By thread number"],
    ],
    (name) => {
      choices.keep("threads/rows", (rowsBy = name));
      draw();
    },
    rowsBy,
  );
  const body = el("div");

  function draw() {
    const bars = barsOf(groupings[rowsBy], region?.index ?? WHOLE_RUN);
    const missing = region && !bars.length && notice("To keep the page small, only costlier regions have bars.");
    fill(body, region && regionFigures(profile, region), missing || threadBars(profile, region, bars));
  }

  const toolbar = el("div.toolbar", subject.element, groupings.number && rows.element);
  return {
    element: card("Threads", "Even bars with little waiting are what a parallel program wants.", toolbar, body),
    show(index) {
      region = profile.regions[index];
      subject.choose(region);
      draw();
    },
  };
}

function regionFigures(profile, region) {
  const inTimeline = hasBlock("timeline") && el("a", { href: `#timeline/${region.index}` }, "Show in the timeline");
  return el(
    "div.details",
    el("p.spread", el("span", regionCell(region), " ", profile.regionLink(region)), inTimeline),
    figureList([
      ["Visits", count(region.visits)],
      region.untimed_visits > 0 && ["Not timed", count(region.untimed_visits)],
      ["Total", duration(timeOf(region, "inclusive_s"))],
      ["Self", duration(timeOf(region, "exclusive_s"))],
      ["Wait", waitText(region)],
      ["Imbalance", percent(region.imbalance)],
      ["Shortest visit", duration(timeOf(region, "min_s"))],
      ["Longest visit", duration(timeOf(region, "max_s"))],
      ...Object.entries(region.metrics ?? {}).map((metric) => profile.metricFigure(...metric)),
    ]),
    caveatKey([region]),
  );
}

function threadBars(profile, region, bars) {
  const parts = [
    { name: "work", paint: region ? region.activity : "work", title: region ? "Self" : "Work" },
    { name: "other", paint: region ? "nested" : "application", title: region ? "Nested" : "Outside regions" },
    { name: "mpi", paint: "mpi", title: "MPI" },
    { name: "wait", paint: "wait", title: "Wait" },
  ].filter(({ name }) => bars.some((bar) => bar[name] > 0));
  const isFolded = bars.some((bar) => bar.threads > 1);
  const whole = largest(bars, (bar) => Math.max(bar.total, bar.most, region ? 0 : profile.run.wall_s));
  const range = ({ least, most }) =>
    el("span.range", { style: { left: cssShare(least / whole), width: cssShare((most - least) / whole) } });
  const picture = (bar) =>
    el(
      "div",
      stackedBar(
        parts.map(({ name, paint }) => [paint, bar[name]]),
        whole,
      ),
      bar.most > bar.least && range(bar),
    );
  const columns = [
    { title: isFolded ? "Threads" : "Thread", value: (bar) => bar.label, cell: (bar) => bar.label },
    { title: `0 to ${duration(whole)}`, kind: "wide", cell: picture },
    ...parts.map(({ name, title }) => numberColumn(title, (bar) => bar[name], duration)),
    isFolded &&
      numberColumn(
        "Busiest",
        (bar) => bar.most,
        duration,
        "The most time that one thread neither waited nor was in MPI",
      ),
  ];
  const { element } = sortableTable({
    label: "Threads",
    columns: columns.filter(Boolean),
    rows: bars,
    atOnce: Infinity,
  });
  element.classList.toggle("dense", bars.length > 24);
  return [
    legend([...parts.map(({ paint, title }) => [paint, title]), ...(region ? [] : [["idle", "Idle"]])]),
    isFolded &&
      el("p.muted", "A bar is the mean of its threads. The bracket spans their work, from the idlest to the busiest."),
    region && !region.wait_measured && el("p.muted", "Not all waiting was measured here; the rest is part of self."),
    element,
  ];
}

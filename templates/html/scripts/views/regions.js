// The table of regions.

const SPARK_BARS = 16;
const NOTABLE_IMBALANCE = 0.2;

async function regionsView(profile) {
  const table = regionTable(profile, await block("bars"), profile.visited, "regions");
  const search = searchBox("Filter the rows", "regions", table.filter);
  const lead = "Times are summed over threads. Total is self, wait and the regions inside.";
  return { element: card("Regions", lead, el("div.toolbar", search, paintLegend(profile)), table.element) };
}

function paintLegend(profile, more = []) {
  const used = new Set(["wait", ...more, ...profile.visited.map((region) => region.activity)]);
  const names = {
    work: "OpenMP",
    application: "Function or user region",
    offload: "Offload",
    mpi: "MPI",
    wait: "Waiting",
    sampled: "Sampled code",
  };
  return legend(Object.entries(names).filter(([paint]) => used.has(paint)));
}

// It is brief in every view but its own.
function regionTable(profile, bars, rows, view) {
  const isBrief = view !== "regions";
  const longest = largest(rows, (region) => region.own_s);
  const metrics = [...new Set(rows.flatMap((region) => Object.keys(region.metrics)))].sort();
  const time = (title, name, help) => numberColumn(title, (region) => timeOf(region, name), duration, help);
  const columns = [
    { title: "Region", kind: "name", value: (region) => region.label, cell: regionCell },
    {
      title: "Source",
      kind: "where",
      value: (region) => placeOf(region) || null,
      cell: (region) => profile.regionLink(region),
    },
    {
      title: "Self + wait",
      kind: "share",
      help: "Its share of the time in all regions",
      value: (region) => region.own_s,
      cell: (region) =>
        el("div", stackedBar(ownParts(region), longest), percent(region.own_s / profile.ownSeconds || 0)),
    },
    numberColumn("Visits", (region) => region.visits, count, "Entries, counted on each thread"),
    time("Total", "inclusive_s", "Time in the region, with all that is inside it"),
    time("Self", "exclusive_s", "Total less nested regions and waiting"),
    {
      ...numberColumn("Wait", waitOf, duration, "Blocked in the region itself; a dash where that is not known"),
      cell: waitText,
    },
    !isBrief && time("Longest", "max_s", "The longest visit on any thread"),
    {
      title: "Imbalance",
      kind: "number",
      help: "The share of the busiest thread's time that an even division would save",
      value: (region) => region.imbalance,
      cell: ({ imbalance }) => el(imbalance > NOTABLE_IMBALANCE ? "b.notable" : "span", percent(imbalance)),
    },
    { title: "Threads", cell: (region) => spark(region, barsOf(bars.place, region.index)) },
    ...(isBrief ? [] : metrics).map((name) =>
      numberColumn(
        metricTitle(name),
        (region) => region.metrics[name],
        (amount) => profile.metricAmount(name, amount),
      ),
    ),
  ];
  const { element, filter } = sortableTable({
    label: "Regions",
    name: `regions in ${view}`,
    columns: columns.filter(Boolean),
    rows,
    sortedBy: "Self + wait",
  });
  const { outside_s } = profile.paths;
  const outside = outside_s > 0 && el("p.status", el("b", "Outside any region: "), duration(outside_s));
  return { element: [caveatKey(rows), element, outside], filter };
}

function regionCell(region) {
  const inFunction = region.function && region.function !== region.label && el("span.muted", ` ${region.function}`);
  return el(
    "span",
    { title: `${region.label} ${region.function}` },
    el("b", region.label),
    caveats(region),
    inFunction,
  );
}

// A small bar for each thread. Too many are shown as a ranking, from the busiest to the idlest.
function spark(region, bars) {
  const busy = (bar) => bar.work + bar.other + bar.mpi;
  if (bars.length > SPARK_BARS) {
    const ranked = bars.toSorted((a, b) => busy(b) - busy(a));
    bars = Array.from(
      { length: SPARK_BARS },
      (_, at) => ranked[Math.round((at * (ranked.length - 1)) / (SPARK_BARS - 1))],
    );
  }
  const tallest = largest(bars, (bar) => bar.total);
  const piece = (paint, time) => el(`i.paint-${paint}`, { style: { height: cssShare(time / tallest) } });
  const column = (bar) => el("span", piece("wait", bar.wait), piece(region.activity, busy(bar)));
  const attributes = { href: `#threads/${region.index}`, "aria-label": `The threads of ${nameOf(region)}` };
  return tallest > 0 && el("a.spark", attributes, bars.map(column));
}

// How the efficiency and the costliest regions change over the run: a row of columns for each.

// `parts` are pairs of paint and shares of the thread time, with a share for each interval.
function driftRow(name, parts, edges, tallest) {
  const totals = edges.slice(1).map((_, at) => sum(parts, ([, shares]) => shares[at]));
  const top = tallest ?? largest(totals);
  const column = (total, at) => {
    const when = `${duration(edges[at])} to ${duration(edges[at + 1])}`;
    const piece = ([paint, shares]) => el(`i.paint-${paint}`, { style: { height: cssShare(shares[at] / top) } });
    const attributes = {
      style: { flexGrow: edges[at + 1] - edges[at] },
      onpointermove: (event) => showTooltip(event, [el("b", percent(total)), el("div", when)]),
    };
    return el("span", attributes, parts.map(piece));
  };
  const label = `From ${percent(totals[0])} to ${percent(totals.at(-1))}, and at most ${percent(largest(totals))}`;
  const chart = el("div.drift-chart", { role: "img", "aria-label": label, onpointerleave: hideTooltip }, totals.map(column));
  return [el("div.drift-name", name), chart, el("span.muted", `0 to ${percent(top)}`)];
}

function driftCard(profile) {
  if (!profile.drift) return null;
  const { edges_s: edges, efficiency, regions } = profile.drift;
  const regionRow = ([index, work, wait]) => {
    const region = profile.regions[index];
    const name = region ? [el("b", region.label), " ", profile.regionLink(region)] : el("b", "outside any region");
    const parts = [
      [region?.activity ?? "application", work],
      ["wait", wait],
    ];
    return driftRow(name, parts, edges);
  };
  const rows = [efficiency && driftRow(el("b", "Parallel efficiency"), [["work", efficiency]], edges, 1), regions.map(regionRow)];
  const axis = [el("span"), el("div.spread.muted", el("span", "0"), el("span", duration(edges.at(-1)))), el("span")];
  const lead = "Shares of the thread time. Each row has its own scale, which stands at the right; hatching is waiting.";
  return card("Over time", lead, el("div.drift", rows, axis));
}

// The first view: can the run be trusted, how efficient was it, and what should change.

const OVERVIEW_REGIONS = 8;
const NOTES_UNFOLDED = 8;

async function overviewView(profile) {
  const { advice } = profile;
  const costliest = regionTable(profile, await block("bars"), profile.visited.slice(0, OVERVIEW_REGIONS), "overview");
  const toAll = el("a", { href: "#regions" }, `All ${plural(profile.visited.length, "region")}`);
  const activity = hasBlock("timeline") ? activityCard(profile) : null;
  return {
    loaded: activity?.loaded,
    element: [
      warnings(profile),
      el("div.columns", efficiencyCard(advice), timeCard(advice)),
      await findingsCard(profile),
      activity?.element,
      driftCard(profile),
      card("Costliest regions", ["Times are summed over threads. ", toAll], costliest.element),
      outlookCard(profile),
      advice.critical_path.length > 0 && criticalPathCard(profile),
      censusCard(profile.run),
      circumstancesCard(profile.run),
    ],
  };
}

function censusCard({ census, unmeasured }) {
  const items = unmeasured.map((directive) => el("li", directive));
  const list = el("details", { open: items.length <= NOTES_UNFOLDED }, el("summary", "Left out"), el("ul", items));
  return census.length > 0 && card("Directives", `${census}.`, items.length > 0 && list);
}

function circumstancesCard({ circumstances }) {
  const row = ([title, text]) => [el("dt.muted", title), el("dd", text)];
  const rows = Object.entries(circumstances).map(row);
  return rows.length > 0 && card("Circumstances", "Under what this run was made.", el("dl.circumstances", rows));
}

function warnings(profile) {
  const { run } = profile;
  const rest = (all, listed) => all > listed.length && el("li", `and ${count(all - listed.length)} more`);
  const leftOpen = ({ thread, path }) => el("li", `Open at the end on ${thread}: `, profile.pathLinks(path));
  const title = run.complete ? "About this run" : "This run is incomplete: the figures cover only what was recorded";
  const list = el(
    "ul",
    run.within && el("li", `All figures cover only the time within ${run.within}.`),
    run.problems.map((problem) => el("li", problem)),
    rest(run.problem_count, run.problems),
    run.open.map(leftOpen),
    rest(run.open_count, run.open),
  );
  return (
    list.children.length > 0 &&
    el("details.notice", { open: list.children.length <= NOTES_UNFOLDED }, el("summary", title), list)
  );
}

// The timeline is the largest block, so the rest of the view does not wait for it.
function activityCard(profile) {
  const [chart, axis, key] = [el("canvas.activity", { "aria-hidden": "true" }), el("canvas.axis"), el("div")];
  const link = el("a.chart", { href: "#timeline", "aria-label": "Open the timeline" }, chart, axis);
  const loaded = loadTrace(profile).then((trace) => {
    fill(key, activityLegend(trace, false));
    keepDrawn(link, () => {
      drawActivity(chart, trace, trace.whole);
      drawAxis(axis, trace.whole);
    });
  });
  return { element: card("Activity", "What the threads were doing, from start to end.", link, key), loaded };
}

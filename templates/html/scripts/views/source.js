// The source, with each region's time in the margin of its first line.

// The browser lays out only those parts of a file that are in sight.
const LINES_IN_A_PART = 200;
const LINE_HEIGHT = 20;

async function sourceTexts() {
  return new Map((await block("sources")).texts);
}

function codeOf(pieces) {
  return el(
    "code",
    pieces.map((piece) => (piece[0] === "p" ? piece.slice(1) : el(`span.code-${piece[0]}`, piece.slice(1)))),
  );
}

async function sourceView(profile) {
  if (!profile.files.length) {
    const why = "No region of this run has a source line. MPI calls have none, and code that was not instrumented ";
    return { element: card("Source", null, el("p", why, "has one only if it was built with ", el("code", "-g"), ".")) };
  }
  const texts = await sourceTexts();
  const heaviest = largest(profile.files, (file) => file.own_s);
  const fileLinks = profile.files.map((file, index) =>
    el(
      "a",
      { href: `#source/${index}`, title: file.name },
      el("span.spread", el("span.place", file.name), el("span.muted", duration(file.own_s))),
      stackedBar([[file.path ? "work" : "nested", file.own_s]], heaviest),
    ),
  );
  const pane = el("div.pane");
  let [shownFile, regions] = [undefined, []];

  function open(file) {
    shownFile = file;
    regions = profile.visited.filter((region) => region.file === file.name && region.line > 0);
    const remark = file.remark && notice(el("span.place", file.name), ` ${file.remark}.`);
    if (file.path) return fill(pane, remark, caveatKey(regions), listing(profile, file, texts.get(file.name), regions));
    return block("bars").then((bars) => fill(pane, remark, regionTable(profile, bars, regions, "source").element));
  }

  function mark(line) {
    const last = largest(
      regions.filter((region) => region.line === line),
      (region) => region.end_line,
    );
    for (const row of pane.querySelectorAll(".marked")) row.classList.remove("marked");
    const rows = [...pane.querySelectorAll(".line")].slice(line - 1, Math.max(line, last));
    for (const row of rows) row.classList.add("marked");
    if (!rows.length) return;
    rows[0].tabIndex = -1;
    rows[0].focus({ preventScroll: true });
    rows[0].scrollIntoView({ block: "center", inline: "start" });
  }

  return {
    element: el("div.card.source", el("nav.files", { "aria-label": "Files" }, fileLinks), pane),
    focusTarget: () => pane.querySelector(".listing"),
    async show(index, line) {
      const file = profile.files[index] ?? profile.files[0];
      if (file !== shownFile) await open(file);
      fileLinks.forEach((link, at) => (link.ariaCurrent = profile.files[at] === file ? "true" : null));
      mark(line ?? regions[0]?.line);
    },
  };
}

function listing(profile, file, lines, regions) {
  const regionsAt = Map.groupBy(regions, (region) => region.line);
  const findingsAt = Map.groupBy(
    profile.advice.findings.filter((each) => each.file === file.name),
    (each) => each.line,
  );
  const longest = largest(regionsAt.values(), (here) => sum(here, (region) => region.own_s));
  const inside = new Uint8Array(lines.length + 1);
  for (const region of regions) inside.fill(1, region.line, Math.max(region.end_line, region.line) + 1);

  const paintHeat = heatPainter(profile, file);

  function row(number) {
    const here = regionsAt.get(number) ?? [];
    const line = el("div.line", margin(here, longest), el("span.line-number", `${number}`), codeOf(lines[number - 1]));
    line.classList.toggle("inside", inside[number] === 1);
    paintHeat(line, number);
    const notes = [
      here.map((region) => regionNote(profile, region)),
      (findingsAt.get(number) ?? []).map(findingNote),
    ].flat();
    return [line, notes.length > 0 && el("div.notes", notes)];
  }

  const parts = [];
  for (let first = 1; first <= lines.length; first += LINES_IN_A_PART) {
    const length = Math.min(LINES_IN_A_PART, lines.length - first + 1);
    const rows = Array.from({ length }, (_, offset) => row(first + offset));
    parts.push(el("div.part", { style: { containIntrinsicHeight: `auto ${length * LINE_HEIGHT}px` } }, rows));
  }
  const titles = el("span.margin", el("span", "Self"), el("span", "Wait"));
  const heading = el(
    "div.listing-head",
    titles,
    el("span.line-number"),
    el("div.spread", el("h2.place", file.name), el("span.place.muted", file.path)),
  );
  return el("div.listing", { tabindex: 0, role: "region", "aria-label": file.name }, heading, parts);
}

// One line may hold several regions, as a macro does.
function margin(regions, longest) {
  if (!regions.length) return el("span.margin");
  const together = {
    counted: regions.every((region) => region.counted),
    wait_measured: regions.every((region) => region.wait_measured),
    exclusive_s: sum(regions, (region) => region.exclusive_s),
    wait_s: sum(regions, (region) => region.wait_s),
  };
  const times = [duration(timeOf(together, "exclusive_s")), waitText(together)].map((text) => el("span", text));
  return el("span.margin", times, stackedBar(regions.flatMap(ownParts), longest));
}

function regionNote(profile, region) {
  const figures = [
    plural(region.visits, "visit"),
    region.untimed_visits > 0 && `${count(region.untimed_visits)} not timed`,
    !region.counted && `${duration(region.inclusive_s)} in total`,
    region.imbalance != null && `${percent(region.imbalance)} imbalance`,
    ...Object.entries(region.metrics).map((metric) => profile.metricFigure(...metric).join(" ")),
  ];
  return el(
    "p.note",
    el("span", el("b", region.label), caveats(region), ` ${figures.filter(Boolean).join(" · ")}`),
    viewLinks(region),
  );
}

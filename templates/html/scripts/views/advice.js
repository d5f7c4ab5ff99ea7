// What `opari-py advise` says: efficiencies, where the time went, findings, and the critical path.

// POP takes an efficiency below this for worth looking into.
const GOOD_EFFICIENCY = 0.8;
const FINDINGS_UNFOLDED = 3;
const UNMEASURED = "unmeasured-parallelism";
const EXCERPT_LINES = 7;
const FACTORS = [
  ["parallel", "Parallel", "Mean useful time over wall time"],
  ["load_balance", "= Load balance", "Mean useful time over the largest"],
  ["communication", "× Communication", "The largest useful time over wall time"],
];
const TIME_CLASSES = {
  useful: ["work", "Useful work"],
  imbalance: ["wait", "Imbalance"],
  synchronisation: ["blocked", "Synchronisation"],
  limited_parallelism: ["copy", "Limited parallelism"],
  management: ["flush", "Management"],
  serial_idle: ["nested", "Idle in serial code"],
  mpi: ["mpi", "MPI"],
  device_wait: ["offload", "Device wait"],
  unknown: ["unknown", "Unknown"],
};

function efficiencyCard({ efficiency, efficiency_range, threads, wall_s, time }) {
  if (efficiency_range.parallel) {
    const range = efficiency_range.parallel.map(percent).join(" to ");
    const why = `${duration(time.unknown)} of ${duration(threads * wall_s)} is unknown, so there is no single figure.`;
    const headline = el("p.headline", el("b", range), " of the threads' time was useful work");
    return card("Efficiency", null, headline, el("p.muted", why));
  }
  if (efficiency.parallel === null) return card("Efficiency", null, el("p.muted", "This run does not tell."));
  const meter = (share) =>
    el("td", el(share < GOOD_EFFICIENCY ? "b.notable" : "b", percent(share)), stackedBar([["work", share]], 1));
  const levels = "mpi_parallel" in efficiency ? { "": "Whole", mpi_: "= MPI", openmp_: "× OpenMP" } : { "": "" };
  const row = ([prefix, title]) =>
    el(
      "tr",
      title ? el("th", { scope: "row" }, title) : null,
      FACTORS.map(([name]) => meter(efficiency[prefix + name])),
    );
  const titles = FACTORS.map(([, title, help]) => el("th", { scope: "col", title: help }, title));
  const factors = el(
    "table.factors",
    { "aria-label": "Efficiencies" },
    el("thead", el("tr", "mpi_" in levels && el("td"), titles)),
    el("tbody", Object.entries(levels).map(row)),
  );
  const excess = largest(Object.values(efficiency)) >= 1.005;
  const words = `of the threads' time was useful work: ${duration(time.useful)} of ${duration(threads * wall_s)}`;
  return card(
    "Efficiency",
    null,
    el("p.headline", el("b", percent(efficiency.parallel)), ` ${words}`),
    factors,
    excess && el("p.muted.status", "An OpenMP factor is the whole over MPI's, so it can exceed 100%."),
  );
}

function timeCard({ time, wait_states, threads, wall_s }) {
  const whole = threads * wall_s;
  const classes = Object.entries(time).map(([name, seconds]) => {
    const [paint, title] = TIME_CLASSES[name] ?? ["application", titled(name)];
    // Less than a tick of any clock is only rounding.
    return { paint, title, seconds: seconds < 1e-9 ? 0 : seconds };
  });
  const entry = ({ paint, title, seconds }) =>
    el(
      seconds > 0 ? "li" : "li.muted",
      el("span", swatch(paint), title),
      el("span.muted", duration(seconds)),
      el("b", percent(seconds / whole || 0)),
    );
  const waits = Object.entries(wait_states).filter(([, seconds]) => seconds > 0);
  const waitTexts = waits.map(([name, seconds]) => `${titled(name).toLowerCase()} ${duration(seconds)}`);
  return card(
    "Where the time went",
    `${plural(threads, "thread")} × ${duration(wall_s)}`,
    el(
      "div.whole-time",
      stackedBar(
        classes.map(({ paint, seconds }) => [paint, seconds]),
        whole,
      ),
    ),
    el("ul.time-classes", classes.map(entry)),
    waits.length > 0 && el("p.muted.status", `Within MPI: ${waitTexts.join(" · ")}`),
  );
}

async function findingsCard(profile) {
  const { findings, notes, conclusion } = profile.advice;
  const texts = await sourceTexts();
  const items = findings.map((finding, rank) => findingItem(profile, finding, texts, rank < FINDINGS_UNFOLDED));
  const unread = profile.files.filter((file) => !file.path).length;
  const gap = [
    `The page lacks the text of ${plural(unread, "source file")}, and so any findings from that text. `,
    el("a", { href: `#source/${profile.files.findIndex((file) => !file.path)}` }, "See why"),
  ];
  return card(
    "Findings",
    "From the run and from its source text, ranked by the thread time that each loses.",
    notes.length > 0 && el("p.status.notable", notes.join(" ")),
    items.length ? listOf("ol.findings", items) : el("p", conclusion),
    unread > 0 && el("p.muted.status", gap),
  );
}

function findingItem(profile, finding, texts, open) {
  const { threads, wall_s } = profile.advice;
  // A finding from the source has no price where the run measured no loss.
  const lost = finding.lost_s || null;
  const share = lost && Math.min(lost / (threads * wall_s), 1);
  const heading = el(
    "summary",
    el(
      "span.price",
      finding.at_most && el("span.bound.muted", finding.code === UNMEASURED ? "not measured" : "at most"),
      el("b", duration(lost)),
      el("span.muted", lost && percent(share)),
      stackedBar([["blocked", share]], 1),
    ),
    el("span", el("b", `${titled(finding.code)}.`), " ", finding.message),
    profile.sourceLink(finding),
  );
  const region = profile.visited.find(({ id, file }) => id === finding.region && file === (finding.file ?? ""));
  const href = profile.sourceAddress(finding);
  const links = [href && el("a", { href }, "source"), region && viewLinks(region)];
  const words = el("div", findingWords(finding), el("p.links", links));
  return el(
    "details",
    { open },
    heading,
    el("div.finding-body", words, excerpt(profile, finding, texts.get(finding.file))),
  );
}

function findingWords({ evidence, fix, patch }) {
  return [
    listOf("ul.evidence", evidence),
    el("p", el("b", "Change: "), fix),
    patch && el("p.muted", el("code.command", "opari-py advise --patch"), " prints this change, which is safe."),
  ];
}

function excerpt(profile, { file, line, end_line }, lines) {
  const remark = profile.files[profile.fileIndex.get(file)]?.remark;
  const doubt = remark && notice(el("span.place", file), ` ${remark}.`);
  if (!lines) return doubt;
  const shown = lines.slice(line - 1, Math.min(Math.max(end_line, line + 1), line - 1 + EXCERPT_LINES));
  const rows = shown.map((pieces, offset) => el("div", el("span.line-number", `${line + offset}`), codeOf(pieces)));
  return el("div", el("a.excerpt", { href: profile.sourceAddress({ file, line }), tabindex: -1 }, rows), doubt);
}

function findingNote(finding) {
  const price = finding.lost_s > 0 && finding.code !== UNMEASURED && ` loses ${finding.at_most ? "at most " : ""}${duration(finding.lost_s)}`;
  const heading = el("summary", el("b", titled(finding.code), price, "."), " ", finding.message);
  return el("details.finding-note", heading, findingWords(finding));
}

function criticalPathCard(profile) {
  const steps = profile.advice.critical_path;
  const [longest, whole] = [largest, sum].map((reduce) => reduce(steps, (step) => step.seconds));
  const byId = Map.groupBy(profile.visited, (region) => region.id);
  const regionOf = (step) => byId.get(step.region)?.find(({ file }) => !step.file || file === step.file);
  const length = (step) => {
    const region = regionOf(step);
    return el(
      "div",
      stackedBar([[region ? region.activity : "application", step.seconds]], longest),
      percent(step.seconds / whole),
    );
  };
  const columns = [
    { title: "Region", kind: "name", cell: (step) => el("b", step.label ?? "outside any region") },
    { title: "Source", kind: "where", cell: (step) => regionOf(step) && profile.regionLink(regionOf(step)) },
    { title: "Share", kind: "share", cell: length },
    numberColumn("On the path", (step) => step.seconds, duration),
    numberColumn(
      "Above the mean",
      (step) => step.imbalance_s,
      duration,
      "How far that exceeds its mean over the threads",
    ),
  ];
  const table = sortableTable({ label: "Critical path", columns, rows: steps, sortedBy: "On the path", atOnce: 6 });
  return card(
    "Critical path",
    "The chain of work that sets the wall time. Only what is on it can shorten the run.",
    table.element,
  );
}

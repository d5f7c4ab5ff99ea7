// Starts the page.

// Every run has every view, so a key always opens the same one. A view with nothing to show says why.
const VIEWS = [
  { name: "overview", title: "Overview", make: overviewView },
  { name: "regions", title: "Regions", make: regionsView },
  { name: "threads", title: "Threads", make: threadsView },
  { name: "flame", title: "Flame graph", make: flameView },
  { name: "source", title: "Source", make: sourceView },
  { name: "timeline", title: "Timeline", make: timelineView },
  { name: "messages", title: "Messages", make: messagesView },
];

function showFacts({ run }) {
  const facts = [
    `${duration(run.wall_s)} wall`,
    run.ranks > 1 && plural(run.ranks, "rank"),
    run.processes > run.ranks && plural(run.processes, "process"),
    plural(run.threads, "thread"),
    run.hosts > 1 ? plural(run.hosts, "host") : run.first_host,
    new Date(run.started_ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    `overhead ${percent(run.overhead.share)}`,
  ];
  fill(
    document.getElementById("facts"),
    !run.complete && el("a.tag", { href: "#overview" }, "incomplete"),
    facts.filter(Boolean).join(" · "),
  );
}

async function start() {
  startTheme();
  const main = document.querySelector("main");
  fill(main).ariaBusy = "true";
  const profile = new Profile(await block("summary"));
  showFacts(profile);
  const views = VIEWS.map((view) => ({ ...view, make: () => view.make(profile) }));
  for (const view of views) {
    view.link = el("a", { href: `#${view.name}` }, view.title);
    view.holder = el("div.view", {
      hidden: true,
      tabindex: -1,
      role: "region",
      "aria-label": view.title,
      "data-view": view.name,
    });
    document.querySelector("header nav").append(view.link);
    main.append(view.holder);
  }

  const router = new Router(views);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("[type=search], select")) return;
    const view = /^[1-9]$/.test(event.key) && views[event.key - 1];
    if (view) router.open(view);
  });
}

function showFailure(error) {
  document
    .querySelector("main")
    .prepend(notice(`The page could not be shown: ${error}. The file may be cut short, or the browser too old.`));
  reportError(error);
}

start().catch(showFailure);

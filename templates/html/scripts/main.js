// Starts the page and shows the view that the address names, as in #source/FILE/LINE or #threads/REGION.
//
// A view is made when it is first shown. It has an `element`, and may have a `show`, which is given the numbers.

function viewsOf(profile) {
  return [
    { name: "overview", title: "Overview", make: overviewView },
    { name: "regions", title: "Regions", make: regionsView },
    { name: "threads", title: "Threads", make: threadsView },
    { name: "flame", title: "Flame graph", make: flameView },
    profile.files.length > 0 && { name: "source", title: "Source", make: sourceView },
    { name: "timeline", title: "Timeline", make: timelineView },
    hasBlock("traffic") && { name: "messages", title: "Messages", make: messagesView },
  ].filter(Boolean);
}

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
  const views = viewsOf(profile);
  for (const view of views) {
    view.link = el("a", { href: `#${view.name}` }, view.title);
    view.holder = el("div.view", {
      hidden: true,
      tabindex: -1,
      role: "region",
      "aria-label": view.title,
      "data-view": view.name,
    });
  }
  fill(
    document.querySelector("header nav"),
    views.map((view) => view.link),
  );
  fill(
    main,
    views.map((view) => view.holder),
  );

  async function route() {
    const [name, ...numbers] = location.hash.slice(1).split("/");
    const view = views.find((each) => each.name === name) ?? views[0];
    const hadFocus = main.contains(document.activeElement);
    main.ariaBusy = "true";
    if (!view.made) fill(view.holder, (view.made = await view.make(profile)).element);
    const isNew = view.holder.hidden;
    for (const each of views) {
      each.holder.hidden = each !== view;
      each.link.ariaCurrent = each === view ? "page" : null;
    }
    hideTooltip();
    if (isNew) scrollTo(0, 0);
    // The link that led here is hidden now, and the keyboard needs somewhere to go on from.
    if (isNew && hadFocus) view.holder.focus({ preventScroll: true });
    await view.made.show?.(...numbers.filter(Boolean).map(Number));
    main.ariaBusy = "false";
  }

  let routing = route();
  addEventListener("hashchange", () => (routing = routing.then(route).catch(showFailure)));
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    const view = /^[1-9]$/.test(event.key) && views[event.key - 1];
    if (!view) return;
    view.link.focus();
    view.link.click();
  });
  await routing;
}

function showFailure(error) {
  document
    .querySelector("main")
    .prepend(notice(`The page could not be shown: ${error}. The file may be cut short, or the browser too old.`));
  reportError(error);
}

start().catch(showFailure);

// The call paths as a flame graph, with the root on top.

const FRAME_HEIGHT = 26;
// Of the width; anything narrower appears on zooming in.
const NARROWEST_FRAME = 0.002;

// A team's members add no time to the regions above their fork, so inclusive times do not nest. A frame's width is
// therefore the sum of self and wait over it and all below it.
function flameTree(profile) {
  const { paths } = profile;
  const newFrame = (path, label, paint, seconds, more) => ({ path, label, paint, seconds, children: [], ...more });
  const root = newFrame(NO_PATH, "All threads", "idle", paths.outside_s);
  const frames = Array.from(paths.region, (_, path) => {
    const region = profile.regionAt(path);
    const [self, wait] = [paths.work_ns[path] / 1e9, paths.wait_ns[path] / 1e9];
    return newFrame(path, region.label, region.activity, self + wait, { region, self, wait });
  });
  // A parent comes before its children.
  for (const frame of frames.toReversed()) {
    const { path, wait, region } = frame;
    if (wait > 0 && region.group !== "mpi") {
      frame.children.push(newFrame(path, "waiting", "wait", wait, { parent: frame }));
    }
    addSampledFrames(profile, frame, frame.self);
    frame.parent = frames[paths.parent[path]] ?? root;
    frame.parent.children.push(frame);
    frame.parent.seconds += frame.seconds;
  }
  if (paths.outside_s > 0) {
    const outside = newFrame(NO_PATH, "outside any region", "application", paths.outside_s, { parent: root });
    addSampledFrames(profile, outside, paths.outside_s);
    root.children.push(outside);
  }
  for (const frame of [root, ...frames]) frame.children.sort((a, b) => b.seconds - a.seconds);
  return root;
}

// Those too narrow to see stand together, since a gap would pass for the parent's own time.
function visibleChildren(frame, least) {
  const wide = frame.children.filter(({ seconds }) => seconds > 0 && seconds >= least);
  const narrow = frame.children.slice(wide.length);
  const rest = { count: narrow.length, seconds: sum(narrow, (child) => child.seconds), children: [] };
  return rest.seconds > 0 && rest.seconds >= least ? [...wide, rest] : wide;
}

function flameView(profile) {
  const root = flameTree(profile);
  const graph = el("div.flame", { role: "group", "aria-label": "Flame graph", onpointerleave: hideTooltip });
  const details = el("div");
  const buttons = new Map();
  let [zoomed, selected, sought] = [root, root, []];
  const share = (frame) => percent(frame.seconds / root.seconds || 0);
  const fullName = (frame) => (frame.region ? nameOf(frame.region) : frame.label);

  function place(frame, depth, left, width) {
    const figures = `${duration(frame.seconds)} · ${share(frame)}`;
    const style = { top: `${depth * FRAME_HEIGHT}px`, left: cssShare(left), width: cssShare(width) };
    if (frame.count)
      return graph.append(el("div.frame.dimmed", { style }, el("span", `${count(frame.count)} narrower · ${figures}`)));
    const attributes = {
      type: "button",
      tabindex: -1,
      "aria-label": `${fullName(frame)}, ${figures}`,
      style,
      onclick: () => zoomTo(frame),
      onpointermove: (event) => showTooltip(event, [el("b", fullName(frame)), el("div", figures)]),
    };
    const element = el(
      `button.frame.paint-${frame.paint}`,
      attributes,
      el("span", el("b", frame.label), ` ${placeOf(frame.region ?? frame.place ?? {})} · ${duration(frame.seconds)}`),
    );
    buttons.set(frame, graph.appendChild(element));
  }

  function zoomTo(top) {
    zoomed = top;
    buttons.clear();
    fill(graph);
    const above = [];
    for (let frame = top.parent; frame; frame = frame.parent) above.push(frame);
    above.reverse().forEach((frame, depth) => place(frame, depth, 0, 1));
    let deepest = 0;
    for (const pending = [[top, above.length, 0, 1]]; pending.length;) {
      let [frame, depth, left, width] = pending.pop();
      place(frame, depth, left, width);
      deepest = Math.max(deepest, depth);
      for (const child of visibleChildren(frame, top.seconds * NARROWEST_FRAME)) {
        pending.push([child, depth + 1, left, child.seconds / top.seconds]);
        left += child.seconds / top.seconds;
      }
    }
    graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    markSought();
    select(top);
  }

  function select(frame) {
    if (!buttons.has(frame)) return;
    buttons.get(selected)?.setAttribute("tabindex", -1);
    buttons.get((selected = frame)).setAttribute("tabindex", 0);
    buttons.get(frame).focus();
    choices.keep("flame", [zoomed, selected].map(routeTo));
    fill(details, frameDetails(profile, frame, share, zoomTo));
  }

  function markSought() {
    for (const [frame, element] of buttons) {
      const text = `${fullName(frame)} ${frame.region?.function ?? ""} ${duration(frame.seconds)}`;
      element.classList.toggle("dimmed", !hasWords(text, sought));
    }
  }

  const sibling = (step) => selected.parent?.children[selected.parent.children.indexOf(selected) + step];
  onKeys(graph, {
    ArrowUp: () => select(selected.parent),
    ArrowDown: () => select(selected.children.find((child) => buttons.has(child))),
    ArrowLeft: () => select(sibling(-1)),
    ArrowRight: () => select(sibling(1)),
    Escape: () => zoomTo(root),
    s() {
      const address = profile.sourceAddress(selected.place);
      if (address) location.hash = address;
      else profile.goToSource(selected.path);
    },
  });
  const follow = (route) => route.reduce((frame, at) => frame.children[at], root);
  const [keptZoom, keptSelection] = (choices.recall("flame") ?? [[], []]).map(follow);
  zoomTo(keptZoom);
  select(keptSelection);
  const toolbar = el(
    "div.toolbar",
    button("Show all", () => zoomTo(root)),
    searchBox("Find a region", "flame", (words) => markSought((sought = words))),
    paintLegend(profile, profile.samples ? ["sampled"] : []),
  );
  const hints = keyHints([
    ["← ↑ ↓ →", "move"],
    ["Enter", "or click: zoom"],
    ["Esc", "show all"],
    ["S", "source"],
  ]);
  const lead = "A frame's width is the thread time in it and below it. The order says nothing about when.";
  return {
    element: card("Flame graph", lead, toolbar, graph, hints, details),
    focusTarget: () => buttons.get(selected),
  };
}

// Which child to take at each step down from the root.
function routeTo(frame) {
  const route = [];
  for (; frame.parent; frame = frame.parent) route.push(frame.parent.children.indexOf(frame));
  return route.reverse();
}

function frameDetails(profile, frame, share, zoomTo) {
  const { paths } = profile;
  const visits = ({ region, path }) => (region ? paths.visits[path] : null);
  const name = (child) => [swatch(child.paint), button(child.label, () => zoomTo(child), { class: "plain" })];
  const columns = [
    { title: "Inside it", kind: "name", value: (child) => child.label, cell: name },
    { title: "Source", kind: "where", cell: ({ region, place = region }) => place && profile.sourceLink(place) },
    numberColumn("Visits", visits, count),
    numberColumn("With all below", (child) => child.seconds, duration),
    { title: "Of all", kind: "number", cell: share },
  ];
  const untimed = frame.region && paths.untimed[frame.path];
  const figures = figureList([
    [frame.children.length ? "With all below" : "Time", duration(frame.seconds)],
    ["Of all", share(frame)],
    frame.region && ["Self", duration(frame.self)],
    frame.region && ["Wait", waitText({ ...frame.region, wait_s: frame.wait })],
    frame.region && ["Visits", count(visits(frame))],
    untimed && ["Not timed", count(untimed)],
  ]);
  const title = el(
    "p",
    frame.path !== NO_PATH && profile.pathLinks(frame.path),
    !frame.region && el("b", ` ${frame.label} `),
    frame.place && profile.sourceLink(frame.place),
  );
  const inside = sortableTable({
    label: "Inside it",
    columns,
    rows: frame.children,
    sortedBy: "With all below",
    atOnce: 20,
  });
  return [
    el("div.details", title, figures, untimed > 0 && caveatKey([frame.region])),
    frame.children.length > 0 && inside.element,
  ];
}

// The timeline with its controls.

async function timelineView(profile) {
  if (!hasBlock("timeline")) {
    const command = el("code.command", "opari-py run --trace -- COMMAND");
    const why = profile.run.within
      ? el("p", "A page made with --within has no timeline. Make one without it, and narrow that with --window.")
      : el("p", "This run has no trace. The same build records one with ", command);
    return { element: card("Timeline", null, why) };
  }
  const trace = await loadTrace(profile);
  const timeline = new Timeline(trace);
  listenToKeys(timeline);
  listenToPointer(timeline);
  const highlight = regionChooser(profile, "Highlight", "Nothing", "timeline");
  const onchange = ({ target }) => timeline.showArrows(target.checked);
  const hasArrows = trace.messages.total + trace.launches.total > 0;
  const toolbar = el(
    "div.toolbar",
    el(
      "div.group",
      button("Zoom in", () => timeline.zoom(2)),
      button("Zoom out", () => timeline.zoom(1 / 2)),
      button("Show all", () => timeline.showAll()),
    ),
    el(
      "div.group",
      button("Taller", () => timeline.resizeLanes(1)),
      button("Shorter", () => timeline.resizeLanes(-1)),
    ),
    highlight.element,
    hasArrows &&
      el("label.control", el("input", { type: "checkbox", checked: timeline.showsArrows, onchange }), "Arrows"),
  );
  const hints = keyHints(
    [
      ["Drag", "or"],
      ["Ctrl Wheel", "or"],
      ["+ −", "zoom"],
      ["Shift Drag", "pan"],
      ["← ↑ ↓ →", "select"],
      hasArrows && ["A", "next arrow"],
      ["F", "fit"],
      ["Esc", "show all"],
      ["Enter", "source"],
    ].filter(Boolean),
  );
  const caveat = [
    trace.isPart && notice("This timeline holds a part of the trace; the other views cover the whole run."),
    trace.damage.map((text) => notice(text)),
  ];
  return {
    element: [
      caveat,
      card(
        "Timeline",
        timeline.readout,
        toolbar,
        timeline.element,
        el("div.spread", activityLegend(trace, true), hints),
        timeline.details,
        timeline.status,
      ),
    ],
    focusTarget: () => timeline.canvas,
    show(index) {
      timeline.resume();
      const region = profile.regions[index];
      highlight.choose(region);
      if (!region && !timeline.highlighted) return;
      timeline.highlighted = region ? trace.pathsIn(region) : null;
      timeline.redraw();
    },
  };
}

// Where the reader was in a view: the scroll positions, the focus, and what was unfolded.
//
// A bookmark is plain data and names no element, since after a reload the view is made anew.

const FOCUSABLE = "a, button, input, select, summary, [tabindex]";
const SCROLLING = ".listing, .files, .table";

function takeBookmark(view, focused) {
  const alike = view.contains(focused) ? elementsCalled(view, focusName(focused)) : [];
  return {
    page: [scrollX, scrollY],
    panes: Array.from(view.querySelectorAll(SCROLLING), panePosition),
    unfolded: Array.from(view.querySelectorAll("details"), (details) => details.open),
    focus: alike.length ? { name: focusName(focused), at: alike.indexOf(focused) } : null,
  };
}

async function returnToBookmark(view, { page, panes, unfolded, focus }) {
  view.querySelectorAll("details").forEach((details, at) => (details.open = unfolded[at] ?? details.open));
  view.querySelectorAll(SCROLLING).forEach((pane, at) => panes[at] && scrollPane(pane, panes[at]));
  if (focus) elementsCalled(view, focus.name)[focus.at]?.focus({ preventScroll: true });
  scrollTo(...page);
  if (Math.abs(scrollY - page[1]) < 1) return;
  // A new view has its full height only once its charts are drawn, which is late in the next frame.
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  scrollTo(...page);
}

// It does not depend on the element's place, which sorting and filtering change.
function focusName(element) {
  return [element.tagName, element.getAttribute("href"), element.ariaLabel ?? element.textContent].join(" ");
}

function elementsCalled(view, name) {
  return [...view.querySelectorAll(FOCUSABLE)].filter((element) => focusName(element) === name);
}

// The parts of a listing that have not been in sight have only a guessed height, so its position counts from a part.
function panePosition(pane) {
  const parts = [...pane.querySelectorAll(".part")];
  const part = parts.findLastIndex((each) => offsetIn(pane, each) <= pane.scrollTop);
  return { left: pane.scrollLeft, part, top: pane.scrollTop - (part < 0 ? 0 : offsetIn(pane, parts[part])) };
}

function scrollPane(pane, { left, part, top }) {
  const parts = [...pane.querySelectorAll(".part")];
  for (const near of parts.slice(Math.max(part - 1, 0), part + 2)) near.style.contentVisibility = "visible";
  pane.scrollTo(left, top + (parts[part] ? offsetIn(pane, parts[part]) : 0));
}

function offsetIn(pane, element) {
  return element.getBoundingClientRect().top - pane.getBoundingClientRect().top + pane.scrollTop;
}

// Builds elements. Text only ever enters the page as text nodes and attribute values, never as markup.

// `spec` is a tag with classes, such as "td.number". An attribute named onEVENT is a listener.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

// Children may be nested in arrays; null, undefined and false are left out.
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

// `show` gives what an item's entry holds.
function listOf(spec, items, show = (item) => item) {
  const entries = items.map((item) => el("li", show(item)));
  return el(spec, entries);
}

function card(title, lead, ...children) {
  return el("section.card", el("div.card-head", el("h2", title), lead && el("p.muted", lead)), children);
}

function notice(...children) {
  return el("p.notice", ...children);
}

function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

// `options` are pairs of value and text.
function chooser(label, options, onchoose, chosen) {
  const entries = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  const select = el("select", { "aria-label": label, onchange: () => onchoose(select.value) }, entries);
  return { select, element: el("label.control", el("span", label), select) };
}

// `onsearch` is given the words sought, in lower case: at once those from before a reload, and then on every change.
function searchBox(label, name, onsearch) {
  const search = (text) => onsearch(text.toLowerCase().match(/\S+/g) ?? []);
  const oninput = ({ target }) => {
    choices.keep(`search/${name}`, target.value);
    search(target.value);
  };
  const value = choices.recall(`search/${name}`) ?? "";
  search(value);
  return el("input", { type: "search", placeholder: label, "aria-label": label, value, oninput });
}

function hasWords(text, words) {
  const lowerCase = text.toLowerCase();
  return words.every((word) => lowerCase.includes(word));
}

// `pairs` are terms and what they mean.
function termList(spec, pairs) {
  const entry = ([term, meaning]) => el("div", el("dt", term), el("dd", meaning));
  return el(spec, pairs.map(entry));
}

function swatch(paint) {
  return el(`i.swatch.paint-${paint}`);
}

// `entries` are pairs of paint and text.
function legend(entries) {
  return listOf("ul.legend", entries, ([paint, text]) => [swatch(paint), text]);
}

// `parts` are pairs of paint and amount; `whole` is the amount that fills the bar.
function stackedBar(parts, whole) {
  const piece = ([paint, amount]) =>
    amount > 0 && el(`i.paint-${paint}`, { style: { width: cssShare(amount / whole) } });
  return el("span.bar", { "aria-hidden": "true" }, parts.map(piece));
}

function cssShare(share) {
  return `${(100 * share).toFixed(3)}%`;
}

// `pairs` are terms and their values; those without a value are left out.
function figureList(pairs) {
  const given = pairs.filter((pair) => pair && pair[1] != null);
  return termList("dl.figures", given);
}

function keyHints(hints) {
  return listOf("ul.hints", hints, ([keys, does]) => [keys.split(" ").map((key) => el("kbd", key)), ` ${does}`]);
}

// `actions` are by key, or by "Shift+" and key. A letter is named in lower case, and works in either.
function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const action = (event.shiftKey && actions[`Shift+${key}`]) || actions[key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hideTooltip();
    action(event);
  });
}

function showTooltip({ clientX, clientY }, content) {
  const tooltip = fill(document.getElementById("tooltip"), content);
  tooltip.hidden = !content;
  const left = Math.min(clientX + 14, document.documentElement.clientWidth - tooltip.offsetWidth - 8);
  const top = clientY + tooltip.offsetHeight + 24 > innerHeight ? clientY - tooltip.offsetHeight - 10 : clientY + 18;
  tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

function hideTooltip() {
  document.getElementById("tooltip").hidden = true;
}

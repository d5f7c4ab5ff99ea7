// Light and dark, and the style sheet's colours for what is drawn on a canvas.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const themeChanges = new EventTarget();
const knownColours = new Map();

function startTheme() {
  const toggle = document.getElementById("theme");
  const apply = () => {
    const isDark = preferences.recall("isDark") ?? systemIsDark.matches;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    toggle.textContent = isDark ? "Light theme" : "Dark theme";
    knownColours.clear();
    themeChanges.dispatchEvent(new Event("change"));
  };
  toggle.addEventListener("click", () => {
    const isDark = document.documentElement.dataset.theme !== "dark";
    // To choose the system's theme is to follow the system again.
    preferences.keep("isDark", isDark === systemIsDark.matches ? null : isDark);
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}

// As "#rrggbb".
function colour(name) {
  if (!knownColours.has(name)) {
    knownColours.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  }
  return knownColours.get(name);
}

function channels(name) {
  return [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));
}

function mixed(from, to, share) {
  return from.map((channel, index) => channel + (to[index] - channel) * share);
}

// Calls `draw` now and whenever the element's size or the theme changes, but not while it is hidden.
function keepDrawn(element, draw) {
  const drawIfShown = () => element.clientWidth && draw();
  new ResizeObserver(drawIfShown).observe(element);
  themeChanges.addEventListener("change", drawIfShown);
}

// Clears a canvas and gives it the screen's resolution. Its context then draws in CSS pixels.
function freshContext(canvas) {
  canvas.width = Math.max(Math.round(canvas.clientWidth * devicePixelRatio), 1);
  canvas.height = Math.max(Math.round(canvas.clientHeight * devicePixelRatio), 1);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

// The pointer's place in an element, in CSS pixels.
function pointIn(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

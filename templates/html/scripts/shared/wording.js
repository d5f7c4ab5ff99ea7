// Figures as a person reads them. A figure that was not measured is a dash, never a zero.

const ABSENT = "–";
const TIME_UNITS = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
  [1e-9, "ns"],
];
const PREFIXES = [
  [1e15, "P"],
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
];
// What rounds to 1000 at three digits belongs to the next unit.
const ROUNDS_UP = 0.9995;

function threeDigits(value) {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

function duration(seconds) {
  if (seconds == null) return ABSENT;
  if (seconds >= 1e5) return `${threeDigits(seconds / 3600)} h`;
  const [size, unit] = TIME_UNITS.find(([size]) => seconds >= size * ROUNDS_UP) ?? [];
  return unit ? `${threeDigits(seconds / size)} ${unit}` : "0";
}

// A moment, with enough digits to tell it from one that is `precision` away. Both are in nanoseconds.
function moment(ns, precision, unitFor = ns) {
  const [size, unit] = TIME_UNITS.find(([size]) => unitFor >= Math.round(size * 1e9)) ?? TIME_UNITS.at(-1);
  const digits = Math.ceil(Math.log10((size * 1e9) / Math.max(precision, 1)) - 1e-9);
  return ns ? `${(ns / 1e9 / size).toFixed(clamp(digits, 0, 9))} ${unit}` : "0";
}

function count(number) {
  if (number == null) return ABSENT;
  const [size, prefix] = (number >= 1e6 && PREFIXES.find(([size]) => number >= size * ROUNDS_UP)) || [];
  return prefix ? `${threeDigits(number / size)} ${prefix}` : `${Math.round(number)}`.replace(/\B(?=(\d{3})+$)/g, ",");
}

function byteSize(bytes) {
  if (bytes == null) return ABSENT;
  const [size, prefix] = PREFIXES.find(([size]) => bytes >= size * ROUNDS_UP) ?? [];
  return prefix ? `${threeDigits(bytes / size)} ${prefix}B` : `${bytes} B`;
}

function percent(share) {
  if (share == null) return ABSENT;
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

// Such as "Load balance" from "load_balance".
function titled(name) {
  const words = name
    .replace(/_|(?<!fork)-/g, " ")
    .replace(/\bmpi\b/, "MPI")
    .replace(/\bopenmp\b/, "OpenMP");
  return words[0].toUpperCase() + words.slice(1);
}

function metricTitle(name) {
  return titled(name.replace(/^bytes_|_s$/, "").replace(/^cpu/, "CPU"));
}

// A word as a shell takes it.
function shellWord(text) {
  return /^[\w./][\w./=:+-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

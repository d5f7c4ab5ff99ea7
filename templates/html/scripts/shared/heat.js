// Sampled time: the heat of source lines, and the frames that functions and lines add to the flame graph.

// The strongest tint, in percent, behind which code stays readable.
const HOTTEST_TINT = 45;

// Gives a function that tints a line's row and puts its time in an empty margin. All files share one scale.
function heatPainter(profile, file) {
  const files = new Map(profile.samples?.lines ?? []);
  const figuresAt = new Map((files.get(file.name) ?? []).map(([line, ...figures]) => [line, figures]));
  const hottest = largest([...files.values()].flat(), ([, seconds]) => seconds);
  return (row, number) => {
    if (!figuresAt.has(number)) return;
    const [seconds, blamed] = figuresAt.get(number);
    row.classList.add("hot");
    row.style.setProperty("--heat", `${((HOTTEST_TINT * seconds) / hottest).toFixed(1)}%`);
    row.title = `Sampled: ${duration(seconds)}` + (blamed ? `; other threads waited ${duration(blamed)} for it` : "");
    const margin = row.querySelector(".margin");
    if (!margin.hasChildNodes()) fill(margin, el("span.sampled", duration(seconds)));
  };
}

// Samples are counted and `room` is timed, so by chance they may come to a little more. Then they are drawn to fit.
function addSampledFrames(profile, holder, room) {
  const [, calls] = profile.samples?.calls.find(([path]) => path === holder.path) ?? [holder.path, []];
  const scale = Math.min(1, room / sum(calls, (call) => call.seconds));
  function add(parent, { label, file, line, seconds, inside }) {
    const frame = { path: holder.path, label, paint: "sampled", seconds: seconds * scale, children: [], parent };
    frame.place = { file, line };
    parent.children.push(frame);
    for (const call of inside) add(frame, call);
    frame.children.sort((a, b) => b.seconds - a.seconds);
  }
  for (const call of calls) add(holder, call);
}

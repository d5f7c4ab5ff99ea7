// The message matrix, and the MPI calls by where they were made.

// In CSS pixels.
const MATRIX_GUTTER = 44;
const WIDEST_MATRIX = 556;
const WIDEST_CELL = 84;
const NARROWEST_LABELLED_CELL = 52;
const RAMP = ["ramp-low", "ramp-middle", "ramp-high"];
// A scale that spans more than this factor is logarithmic.
const WIDEST_LINEAR_SCALE = 100;

async function messagesView(profile) {
  if (!hasBlock("traffic")) {
    const why = "This run measured no MPI call, so it has no messages. If the program uses MPI, link it with ";
    return { element: card("Messages", null, el("p", why, el("code.command", "opari-py wrap mpicc"), ".")) };
  }
  const traffic = await block("traffic");
  const matrix = traffic.pair_count > 0 ? messageMatrix(traffic) : null;
  const columns = [
    numberColumn("From rank", (pair) => pair.sender, String),
    numberColumn("To rank", (pair) => pair.receiver, String),
    numberColumn("Messages", (pair) => pair.messages, count),
    numberColumn("Bytes", (pair) => pair.bytes, byteSize),
    numberColumn("Mean size", (pair) => Math.round(pair.bytes / pair.messages), byteSize),
  ];
  const pairs = sortableTable({ label: "Pairs of ranks", columns, rows: traffic.pairs, sortedBy: "Bytes", atOnce: 16 });
  const listed =
    traffic.pair_count > traffic.pairs.length
      ? `The ${traffic.pairs.length} heaviest of ${count(traffic.pair_count)}.`
      : null;
  const lead = "Point-to-point and one-sided traffic. Collectives are not in it.";
  return {
    focusTarget: () => matrix?.canvas,
    element: [
      matrix
        ? el("div.columns", card("Message matrix", lead, matrix.element), card("Pairs of ranks", listed, pairs.element))
        : card("Message matrix", "No rank sent to another, other than in collectives."),
      card("MPI calls", "Each links to the innermost measured region around it.", callTable(profile, traffic.calls)),
    ],
  };
}

function callTable(profile, calls) {
  const longest = largest(calls, (call) => call.time_s);
  const around = (call) => profile.regionsAlong(call.path).findLast((region) => profile.hasSource(region));
  const place = (region) => (region ? [`${region.label} `, profile.sourceLink(region)] : el("span.muted", "no region"));
  const label = (call) => profile.regionAt(call.path).label;
  const columns = [
    { title: "Call", value: label, cell: (call) => el("b", label(call)) },
    {
      title: "In",
      kind: "where",
      value: (call) => placeOf(around(call) ?? {}) || null,
      cell: (call) => place(around(call)),
    },
    {
      title: "Time",
      kind: "share",
      value: (call) => call.time_s,
      cell: (call) => el("div", stackedBar([["mpi", call.time_s]], longest), duration(call.time_s)),
    },
    numberColumn("Calls", (call) => call.visits, count),
    numberColumn("Sent", (call) => call.metrics.bytes_sent, byteSize),
    numberColumn("Received", (call) => call.metrics.bytes_received, byteSize),
  ];
  return sortableTable({ label: "MPI calls", columns, rows: calls, sortedBy: "Time", atOnce: 25 }).element;
}

function messageMatrix(traffic) {
  const { side } = traffic;
  const canvas = el("canvas.matrix", {
    tabindex: 0,
    role: "application",
    "aria-label": "Message matrix; the arrow keys move",
  });
  canvas.style.maxWidth = `${Math.min(MATRIX_GUTTER + side * WIDEST_CELL, WIDEST_MATRIX)}px`;
  const [scaleKey, readout] = [el("div.scale"), el("p.readout", { "aria-live": "polite" })];
  const heaviest = traffic.pairs[0];
  let { measure, cursor } = choices.recall("matrix") ?? {
    measure: "bytes",
    cursor: { row: Math.floor(heaviest.sender / traffic.block), column: Math.floor(heaviest.receiver / traffic.block) },
  };

  function ranksAt(index) {
    const [first, last] = [index * traffic.block, Math.min((index + 1) * traffic.block, traffic.ranks) - 1];
    return last > first ? `ranks ${first}-${last}` : `rank ${first}`;
  }

  function describe({ row, column }) {
    const at = row * side + column;
    const amounts = traffic.messages[at]
      ? `${byteSize(traffic.bytes[at])} in ${plural(traffic.messages[at], "message")}`
      : "nothing";
    return [`From ${ranksAt(row)} to ${ranksAt(column)}: `, el("b", amounts)];
  }

  function draw() {
    choices.keep("matrix", { measure, cursor });
    const scale = matrixScale(traffic, measure);
    drawMatrix(canvas, traffic, scale, cursor);
    fill(
      scaleKey,
      scale.format(scale.least),
      el("i"),
      scale.format(scale.most),
      scale.isLogarithmic && " (logarithmic)",
    );
    fill(readout, describe(cursor));
  }

  function cellAt(event) {
    const { x, y } = pointIn(canvas, event);
    const [column, row] = [x, y].map((offset) =>
      Math.floor(((offset - MATRIX_GUTTER) / (canvas.clientWidth - MATRIX_GUTTER)) * side),
    );
    return Math.min(row, column) >= 0 && Math.max(row, column) < side ? { row, column } : null;
  }

  const move = (down, right) => () =>
    draw((cursor = { row: clamp(cursor.row + down, 0, side - 1), column: clamp(cursor.column + right, 0, side - 1) }));
  onKeys(canvas, { ArrowUp: move(-1, 0), ArrowDown: move(1, 0), ArrowLeft: move(0, -1), ArrowRight: move(0, 1) });
  canvas.addEventListener("pointermove", (event) => showTooltip(event, cellAt(event) && describe(cellAt(event))));
  canvas.addEventListener("pointerleave", hideTooltip);
  canvas.addEventListener("click", (event) => draw((cursor = cellAt(event) ?? cursor)));
  keepDrawn(canvas, draw);
  const choice = chooser(
    "Show",
    [
      ["bytes", "Bytes"],
      ["messages", "Messages"],
    ],
    (chosen) => draw((measure = chosen)),
    measure,
  );
  return { canvas, element: [el("div.toolbar", choice.element, scaleKey), canvas, readout] };
}

function matrixScale(traffic, measure) {
  const values = traffic[measure];
  const most = largest(values);
  const smallest = values.reduce((least, value) => (value > 0 && value < least ? value : least), most);
  const isLogarithmic = most > smallest * WIDEST_LINEAR_SCALE;
  const share = (value) => (isLogarithmic ? Math.log(value / smallest) / Math.log(most / smallest) : value / most || 0);
  const format = measure === "bytes" ? byteSize : count;
  return {
    values,
    most,
    least: isLogarithmic ? smallest : 0,
    isLogarithmic,
    format,
    share: (value) => Math.max(share(value), 0),
  };
}

function drawMatrix(canvas, traffic, scale, cursor) {
  const context = freshContext(canvas);
  const { side } = traffic;
  const size = (canvas.clientWidth - MATRIX_GUTTER) / side;
  const edge = (index) => MATRIX_GUTTER + Math.round(index * size);
  const box = (row, column, gap) => [
    edge(column),
    edge(row),
    edge(column + 1) - edge(column) - gap,
    edge(row + 1) - edge(row) - gap,
  ];
  const [low, middle, high] = RAMP.map(channels);
  context.textAlign = "center";
  traffic.messages.forEach((messages, at) => {
    const [row, column, share] = [Math.floor(at / side), at % side, scale.share(scale.values[at])];
    const shade = share < 0.5 ? mixed(low, middle, 2 * share) : mixed(middle, high, 2 * share - 1);
    context.fillStyle = messages ? `rgb(${shade.join(" ")})` : colour("idle");
    context.fillRect(...box(row, column, size >= 8 ? 1 : 0));
    if (!messages || size < NARROWEST_LABELLED_CELL) return;
    context.fillStyle = 0.3 * shade[0] + 0.6 * shade[1] + 0.1 * shade[2] > 125 ? "black" : "white";
    context.fillText(scale.format(scale.values[at]), edge(column + 0.5), edge(row + 0.5));
  });
  context.strokeStyle = colour("wait");
  context.lineWidth = 2;
  context.strokeRect(...box(cursor.row, cursor.column, 1));

  context.fillStyle = colour("muted");
  const step = Math.max(roundStep((34 / size) * traffic.block), 1);
  for (let rank = 0; rank < traffic.ranks; rank += step) {
    const place = edge((rank + 0.5) / traffic.block);
    context.fillText(rank, place, MATRIX_GUTTER - 9);
    context.fillText(rank, MATRIX_GUTTER - 16, place);
  }
  context.fillText("to rank", edge(side / 2), MATRIX_GUTTER - 28);
  context.rotate(-Math.PI / 2);
  context.fillText("from rank", -edge(side / 2), 7);
}

// A table that sorts by any column with a `value`, and shows long lists a part at a time.

const ROWS_AT_ONCE = 100;

// A column has a `title` and a `cell(row)`; and may have a `value(row)` to sort by, a `help` text, and a `kind`,
// which is the class of its cells. Numbers sort from the largest, and rows without a value always come last.
// The order and the length that the reader chose are remembered under `name`.
function sortableTable({ label, name = label, columns, rows, sortedBy, atOnce = ROWS_AT_ONCE }) {
  const columnTitled = (wanted) => columns.find(({ title, value }) => value && title === wanted);
  const kept = choices.recall(`table/${name}`);
  let order = columnTitled(kept?.sortedBy)
    ? { column: columnTitled(kept.sortedBy), isDescending: kept.isDescending }
    : { column: columnTitled(sortedBy), isDescending: true };
  let extraRows = kept?.extraRows ?? 0;
  let matching = rows;
  const rowTexts = new Map();
  const body = el("tbody");
  const more = button("", showMore, { class: "more" });
  const cellOf = (tag, column, ...children) => el(column.kind ? `${tag}.${column.kind}` : tag, ...children);
  const headings = columns.map((column) => {
    const title = column.value ? button(column.title, () => sortBy(column)) : column.title;
    return cellOf("th", column, { scope: "col", title: column.help }, title);
  });

  function sortBy(column) {
    const isNumeric = rows.some((row) => typeof column.value(row) === "number");
    order = { column, isDescending: column === order.column ? !order.isDescending : isNumeric };
    keepAndDraw();
  }

  function showMore() {
    extraRows += ROWS_AT_ONCE * 5;
    keepAndDraw();
  }

  function keepAndDraw() {
    choices.keep(`table/${name}`, { sortedBy: order.column?.title, isDescending: order.isDescending, extraRows });
    draw();
  }

  // It comes from the cells themselves, so the filter finds whatever a row shows.
  function textOf(row) {
    const cellText = (column) => column.value && el("span", column.cell(row)).textContent;
    if (!rowTexts.has(row)) rowTexts.set(row, columns.map(cellText).join(" "));
    return rowTexts.get(row);
  }

  function filter(words) {
    matching = words.length ? rows.filter((row) => hasWords(textOf(row), words)) : rows;
    draw();
  }

  function sorted() {
    if (!order.column) return matching;
    const { compare } = new Intl.Collator("en", { numeric: true });
    const inOrder = ([first], [second]) => {
      if (first == null || second == null) return (first == null) - (second == null);
      return (typeof first === "number" ? first - second : compare(first, second)) * (order.isDescending ? -1 : 1);
    };
    return matching
      .map((row) => [order.column.value(row), row])
      .sort(inOrder)
      .map(([, row]) => row);
  }

  function draw() {
    columns.forEach((column, index) => {
      headings[index].ariaSort = column !== order.column ? null : order.isDescending ? "descending" : "ascending";
    });
    const line = (row) =>
      el(
        "tr",
        columns.map((column) => cellOf("td", column, column.cell(row))),
      );
    const shown = atOnce + extraRows;
    fill(body, sorted().slice(0, shown).map(line));
    const none = rows.length ? "No row has all of those words." : "None.";
    if (!matching.length) fill(body, el("tr", el("td.muted", { colspan: columns.length }, none)));
    more.hidden = matching.length <= shown;
    more.textContent = `Show more (${count(matching.length - shown)} left)`;
  }

  draw();
  const table = el("table", { "aria-label": label }, el("thead", el("tr", headings)), body);
  return { element: el("div.table", table, more), filter };
}

function numberColumn(title, value, format, help) {
  return { title, value, help, kind: "number", cell: (row) => format(value(row)) };
}

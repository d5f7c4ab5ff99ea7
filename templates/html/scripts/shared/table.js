// A table that sorts by any column with a `value`, and shows long lists a part at a time.

const ROWS_AT_ONCE = 100;

// A column has a `title` and a `cell(row)`; and may have a `value(row)` to sort by, a `help` text, and a `kind`,
// which is the class of its cells. Numbers sort from the largest, and rows without a value always come last.
function sortableTable({ label, columns, rows, sortedBy, atOnce = ROWS_AT_ONCE }) {
  let order = { column: columns.find(({ title }) => title === sortedBy), isDescending: true };
  let shown = atOnce;
  const body = el("tbody");
  const more = button("", () => draw((shown += ROWS_AT_ONCE * 5)), { class: "more" });
  const cellOf = (tag, column, ...children) => el(column.kind ? `${tag}.${column.kind}` : tag, ...children);
  const headings = columns.map((column) => {
    const title = column.value ? button(column.title, () => sortBy(column)) : column.title;
    return cellOf("th", column, { scope: "col", title: column.help }, title);
  });

  function sortBy(column) {
    const isNumeric = rows.some((row) => typeof column.value(row) === "number");
    order = { column, isDescending: column === order.column ? !order.isDescending : isNumeric };
    draw();
  }

  function sorted() {
    if (!order.column) return rows;
    const { compare } = new Intl.Collator("en", { numeric: true });
    const inOrder = ([first], [second]) => {
      if (first == null || second == null) return (first == null) - (second == null);
      return (typeof first === "number" ? first - second : compare(first, second)) * (order.isDescending ? -1 : 1);
    };
    return rows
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
    fill(body, sorted().slice(0, shown).map(line));
    if (!rows.length) fill(body, el("tr", el("td.muted", { colspan: columns.length }, "None.")));
    more.hidden = rows.length <= shown;
    more.textContent = `Show more (${count(rows.length - shown)} left)`;
  }

  draw();
  const table = el("table", { "aria-label": label }, el("thead", el("tr", headings)), body);
  return { element: el("div.table", table, more), setRows: (others) => draw((rows = others)) };
}

function numberColumn(title, value, format, help) {
  return { title, value, help, kind: "number", cell: (row) => format(value(row)) };
}

// SPDX-License-Identifier: MIT
/* global element, formatDuration */
/* exported Sheet */

const FIRST_ROWS = 12;

const CELL_FORMATS = {
  text: value => value,
  count: value => String(value),
  ns: formatDuration,
  time: value => `${(value / 1e6).toFixed(3)} ms`,
  ns_change: value => (value > 0 ? "+" : "") + formatDuration(value),
  ratio: value => `${(100 * value).toFixed(1)}%`,
  ratio_change: value => `${value > 0 ? "+" : ""}${(100 * value).toFixed(1)}%`,
};

// A table that sorts and filters all of its rows, but puts only the first few on the page.
class Sheet {
  constructor(parent, sheet) {
    this.rows = [].concat(sheet.rows);
    this.columns = sheet.columns.filter(column => column.key in this.rows[0]);
    this.limit = FIRST_ROWS;
    this.wanted = "";

    const box = element(parent, "div", undefined, "sheet");
    const controls = element(box, "div", undefined, "controls");
    box.id = `sheet-${sheet.key}`;
    element(controls, "h3", sheet.title);
    if (this.rows.length > FIRST_ROWS) this.addFilter(controls);
    const table = element(box, "table");
    this.head = element(element(table, "thead"), "tr");
    this.body = element(table, "tbody");
    for (const column of this.columns) {
      const cell = element(this.head, "th", undefined, column.type);
      element(cell, "button", column.title).onclick = () => this.sort(column, cell);
    }
    this.more = element(box, "button");
    this.more.onclick = () => {
      this.limit *= 4;
      this.fill();
    };
    this.fill();
  }

  addFilter(controls) {
    const filter = element(controls, "input");
    filter.type = "search";
    filter.placeholder = "Filter";
    filter.setAttribute("aria-label", "Filter");
    filter.oninput = () => {
      this.wanted = filter.value.toLowerCase();
      this.fill();
    };
  }

  sort(column, cell) {
    const before = cell.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : column.type === "text";
    for (const other of this.head.children) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    this.rows.sort((first, second) => {
      const [a, b] = [first[column.key], second[column.key]];
      if (a === null || b === null) return (a === null) - (b === null);
      return ((a > b) - (a < b)) * (ascending ? 1 : -1);
    });
    this.fill();
  }

  fill() {
    const rows = this.rows.filter(row => !this.wanted || Object.values(row).some(
      value => typeof value === "string" && value.toLowerCase().includes(this.wanted)));
    this.body.textContent = "";
    for (const row of rows.slice(0, this.limit)) {
      const line = element(this.body, "tr", undefined, ["slower", "appeared"].includes(row.verdict) ? "worse" : "");
      for (const { key, type } of this.columns) {
        const cell = element(line, "td", row[key] === null ? "\u2013" : CELL_FORMATS[type](row[key]), type);
        if (type === "text") cell.title = cell.textContent;
      }
    }
    this.more.hidden = rows.length <= this.limit;
    this.more.textContent = `Show more of ${rows.length}`;
  }
}

// The table of functions. Only the rows in view exist as elements.

const ROW_HEIGHT = parseInt(getComputedStyle(document.body).getPropertyValue("--row-height"));
const LETTER_WIDTH = 7.25;

function nameCell(name, row, width) {
  const cell = span("name clip", fitName(name, Math.floor(width / LETTER_WIDTH)));
  cell.title = name;
  return cell;
}

function shareCell(samples) {
  const cell = span("number", percent(shareOf(samples)));
  cell.title = counted(samples, "sample");
  return cell;
}

const BENEATH = overview.has_contexts ? "what it calls" : "what was inlined into it";
const COLUMNS = [
  { key: "name", label: "Function", cell: nameCell },
  { key: "own", label: "Self", hint: "Samples in its own lines", isNumber: true, cell: shareCell },
  { key: "total", label: "Total", hint: `Self, and ${BENEATH}`, isNumber: true, cell: shareCell },
  {
    key: "calls",
    label: "Calls",
    hint: "Sampled calls to it, inlined or not",
    isNumber: true,
    cell: (calls) => span("number", brief(calls)),
  },
  hasLog && {
    key: "fate",
    label: "Build",
    hint: "What the build did with its samples",
    cell: (fate, row) => span(isLost(row) ? "bad" : "quiet", fates[fate].label),
  },
].filter(Boolean);

class FunctionTable {
  #view = byId("table");
  #body = byId("table-body");
  /** Every row in the present order, and those of them that match the search. */
  #sorted = Array.from(table.name.keys());
  #shown = this.#sorted;
  #isFound = null;
  #lowerNames;
  #selected;
  #onSelect;

  constructor(onSelect) {
    this.#onSelect = onSelect;
    for (const column of COLUMNS) {
      const button = element("button", "", column.label);
      button.title = column.hint ?? "";
      const header = element("div", column.isNumber && "number", button);
      header.id = `sort-${column.key}`;
      header.role = "columnheader";
      button.onclick = () => this.#sort(column, header);
      byId("table-head").append(header);
    }
    byId("sort-total").ariaSort = "descending";
    this.#view.onscroll = () => this.#render();
    this.#view.onkeydown = (event) => this.#press(event);
    addEventListener("resize", () => this.#render());
    this.#filter();
  }

  /** Keeps the functions whose names have every word of `query`, and returns that test. */
  search(query) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    this.#lowerNames ??= table.name.map((name) => name.toLowerCase());
    const isFound = (row) => words.every((word) => this.#lowerNames[row].includes(word));
    this.#isFound = words.length > 0 ? isFound : null;
    this.#filter();
    return this.#isFound;
  }

  /** Selects the first match, and takes the keyboard. */
  enter() {
    if (this.#shown.length === 0) return;
    this.#onSelect(this.#shown[0]);
    this.#view.focus();
  }

  select(row) {
    this.#selected = row;
    const view = this.#view;
    const top = this.#shown.indexOf(row) * ROW_HEIGHT;
    if (top >= 0) {
      // The header hides one row's height.
      const least = top + 2 * ROW_HEIGHT - view.clientHeight;
      view.scrollTop = Math.min(top, Math.max(view.scrollTop, least));
    }
    this.#render();
  }

  #sort({ key, isNumber }, header) {
    const isDescending = header.ariaSort ? header.ariaSort === "ascending" : isNumber;
    for (const other of byId("table-head").children) other.ariaSort = null;
    header.ariaSort = isDescending ? "descending" : "ascending";
    const [values, sign] = [table[key], isDescending ? -1 : 1];
    this.#sorted.sort((a, b) => (values[a] === values[b] ? a - b : values[a] < values[b] ? -sign : sign));
    this.#filter();
  }

  #filter() {
    this.#shown = this.#isFound ? this.#sorted.filter(this.#isFound) : this.#sorted;
    const listed = `${overview.omitted ? "the hottest " : ""}${exact(table.name.length)}`;
    byId("matches").textContent = this.#isFound ? `${exact(this.#shown.length)} of ${listed}` : listed;
    this.#view.ariaRowCount = this.#shown.length + 1;
    this.#body.style.height = `${this.#shown.length * ROW_HEIGHT}px`;
    this.#view.scrollTop = 0;
    this.#render();
  }

  #press(event) {
    const place = this.#shown.indexOf(this.#selected);
    const page = Math.floor(this.#view.clientHeight / ROW_HEIGHT) - 2;
    const last = this.#shown.length - 1;
    const next = {
      ArrowUp: place - 1,
      ArrowDown: place + 1,
      PageUp: place - page,
      PageDown: place + page,
      Home: 0,
      End: last,
    }[event.key];
    if (event.key === "Enter" && event.target === this.#view) byId("account").focus();
    if (next === undefined || last < 0) return;
    event.preventDefault();
    this.#onSelect(this.#shown[Math.max(0, Math.min(next, last))]);
  }

  #render() {
    const first = Math.floor(this.#view.scrollTop / ROW_HEIGHT);
    const rows = this.#shown.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 1);
    const nameWidth = byId("sort-name").clientWidth;
    this.#body.replaceChildren(...rows.map((row, index) => this.#row(row, first + index, nameWidth)));
    const active = rows.includes(this.#selected) ? `row-${this.#selected}` : "";
    this.#view.setAttribute("aria-activedescendant", active);
  }

  #row(row, place, nameWidth) {
    const cells = COLUMNS.map(({ key, cell }) => cell(table[key][row], row, nameWidth));
    for (const cell of cells) cell.role = "gridcell";
    const made = element("div", "row", cells);
    made.id = `row-${row}`;
    made.role = "row";
    made.ariaRowIndex = place + 2;
    made.ariaSelected = row === this.#selected;
    made.style.top = `${place * ROW_HEIGHT}px`;
    made.onclick = () => this.#onSelect(row);
    return made;
  }
}

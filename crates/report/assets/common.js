// The data, and the few ways in which it becomes elements. The page's scripts are joined into one
// module, this one first. Nothing here or there parses text as markup.

const byId = (id) => document.getElementById(id);
const overview = JSON.parse(byId("overview").textContent);
const { table, verdict } = overview;
const hasLog = table.fate.length > 0;
const fates = overview.fates.map(([key, [label, sentence]]) => {
  const isLost = ["changed", "no_debug_info", "absent", "unused"].includes(key);
  return { key, label, sentence, isLost };
});

/** Whether the build failed to use samples that this function has. */
const isLost = (row) => hasLog && fates[table.fate[row]].isLost && table.own[row] > 0;

/** Makes an element. Strings among `children` become text; false and undefined are skipped. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

const span = (className, ...children) => element("span", className, children);
const joined = (items, separator) => items.map((item, index) => [index > 0 && separator, item]);

/** One of the page's own sentences, with `code` in backticks. */
const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));

const exact = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const brief = (count) => (count < 10000 ? exact(count) : compact.format(count));
const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(1)}%`;
}

const shareOf = (samples) => samples / Math.max(verdict.samples, 1);

/** About the letters that a link has room for. */
const LINK_LETTERS = 36;

/** A link to the account of a function. */
function link(row, className = "") {
  const made = element("a", `name ${className}`, fitName(table.name[row], LINK_LETTERS));
  made.href = `#${row}`;
  made.title = table.name[row];
  return made;
}

/** A short list of functions within a sentence. */
const links = ({ items = [], more }) => [
  joined(items.map((row) => link(row, "short clip")), ", "),
  more && ` and ${exact(more)} more`,
];

/** Drops what is inside brackets, except for a Rust type that a path starts with. */
function withoutArguments(name) {
  const start = name.startsWith("<") ? 1 : 0;
  let [kept, depth] = ["", 0];
  for (const part of name.slice(start).split(/(operator\W+?(?=\()|->|[<>()])/)) {
    if (part === "<" || part === "(") depth++;
    else if (part === ">" || part === ")") depth = Math.max(depth - 1, 0);
    else if (depth === 0) kept += part;
  }
  return kept.replace(/ as [^ ]*(?=::[^:]+(::)?$)/, "").replace(/::(?=::|$)/g, "") || name;
}

/** As much of a name as fits in `room` letters. Its last words tell most, so they go last. */
function fitName(name, room) {
  if (name.length <= room) return name;
  const path = withoutArguments(name).split("::");
  while (path.length > 1 && path.join("::").length > room) path.shift();
  const short = path.join("::");
  return short.length <= room ? short : `${short.slice(0, room - 1)}…`;
}

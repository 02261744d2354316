// The account of the selected function.

/** How many items of a list show before it is unfolded. */
const FOLDED_NEIGHBOURS = 5;
const FOLDED_SITES = 8;
const VERDICT_TONES = { inlined: "good", promoted: "good", "no decision": "quiet" };

const parsedChunks = new Map();

/** The page of a very large profile has none for its coldest functions. */
function accountOf(row) {
  const index = Math.floor(row / overview.accounts_per_chunk);
  if (!parsedChunks.has(index)) {
    parsedChunks.set(index, JSON.parse(byId(`accounts-${index}`)?.textContent ?? "[]"));
  }
  return parsedChunks.get(index)[row % overview.accounts_per_chunk];
}

const cell = (className, ...children) => element("td", className, children);
const paragraph = (className, ...children) => element("p", className, children);

/** A titled table of the first `folded` items, with a button for the rest. */
function foldedList(title, { items = [], more }, folded, cellsOf) {
  const rows = (part) => part.map((item) => element("tr", "", cellsOf(item)));
  const body = element("tbody", "", rows(items.slice(0, folded)));
  const rest = paragraph("quiet", more ? `${exact(more)} more are left out.` : !items.length && "None sampled.");
  const unfold = items.length > folded && element("button", "more", `Show all ${exact(items.length)}`);
  if (unfold) {
    unfold.onclick = () => {
      body.append(...rows(items.slice(folded)));
      unfold.replaceWith(rest);
      body.rows[folded].querySelector("a").focus();
    };
  }
  return element("div", "", element("h3", "", title), element("table", "", body), unfold || rest);
}

function neighbourCells({ function: row, count, is_backward }) {
  const mark = is_backward && span("quiet", "↺ ");
  if (mark) mark.title = "Backward: the loader takes the callee before the caller";
  return [cell("number", brief(count)), cell("clip", mark, link(row))];
}

function decisionLine({ verdict: outcome, reason, within }) {
  const hosts = within?.items && span("quiet", " within ", links(within));
  const why = reason && span(outcome === "no decision" && "quiet", ": ", reason);
  return element("div", "", span(VERDICT_TONES[outcome] ?? "bad", outcome), hosts, why);
}

function siteCells(site) {
  const discriminator = site.place.match(/\.\d+$/) ?? "";
  const place = cell("place quiet clip", site.line ? `line ${site.line}${discriminator}` : site.place);
  place.title = site.place;
  const recorded = site.was_inlined ? verdict.nesting : "a call";
  return [
    cell(site.is_hot ? "number" : "number quiet", brief(site.count)),
    place,
    cell("clip", link(site.callee)),
    cell("decisions", site.decisions?.map(decisionLine) ?? span("quiet", recorded)),
  ];
}

function orderParagraph({ order, cycle }, row) {
  if (verdict.ordered === 0) {
    return paragraph("quiet", prose("In a profile this large, `reheat explain` has its order and cycle."));
  }
  if (!order) return;
  const place = `Number ${exact(order)} of ${exact(verdict.ordered)} in the loader's order, callers first`;
  if (!cycle) return paragraph("quiet", place, ", and in no cycle.");
  const member = (it) => (it === row ? element("b", "", "this") : link(it, "short clip"));
  const members = [
    cycle.skipped > 0 && "…",
    ...cycle.members.map(member),
    cycle.skipped + cycle.members.length < cycle.size && "…",
  ];
  const size = counted(cycle.size, "function");
  return paragraph("quiet", place, `, in a cycle of ${size}: `, joined(members.filter(Boolean), ", "));
}

function sourceView({ has_text, rows, lack }) {
  if (rows.length === 0) return;
  const peak = rows.reduce((peak, [, count]) => Math.max(peak, count), 1);
  const lines = rows.map(([place, count, text], index) => {
    const label = has_text ? place : `${overview.has_probes ? "#" : "+"}${place}`;
    const figures = [span("number", count !== null && brief(count)), span("number quiet", label)];
    const isAfterGap = has_text && index > 0 && rows[index - 1][0] + 1 < place;
    const line = element("div", isAfterGap ? "line after-gap" : "line", figures, text);
    // The root keeps warm lines visible beside a hot loop.
    if (count) line.style.setProperty("--heat-share", `${5 + 60 * Math.sqrt(count / peak)}%`);
    return line;
  });
  const view = element("div", "source", element("div", "", lines));
  view.tabIndex = 0;
  const meaning = overview.has_probes
    ? "These are the numbers of pseudo probes, not of lines."
    : "Lines count from the start of the function.";
  const why = lack ?? prose("Give `--binary` to see the source.");
  return [
    element("h3", "", has_text ? "Source" : overview.has_probes ? "Hottest probes" : "Hottest lines"),
    !has_text && paragraph("quiet", meaning, " ", why),
    view,
  ];
}

function accountParts(account, row) {
  const neighbours = [
    foldedList("Callers", account.callers, FOLDED_NEIGHBOURS, neighbourCells),
    foldedList("Callees", account.callees, FOLDED_NEIGHBOURS, neighbourCells),
  ];
  const sites = foldedList("Call sites", account.sites, FOLDED_SITES, siteCells);
  sites.className = "sites";
  const symbol = account.symbol !== table.name[row] && paragraph("name quiet clip", account.symbol);
  const { declared } = account.source;
  const place = declared && paragraph("name quiet", declared.split("/").slice(-3).join("/"));
  if (place) place.title = declared;
  return [
    place,
    symbol,
    orderParagraph(account, row),
    element("div", "neighbours", neighbours),
    account.sites.items && sites,
    sourceView(account.source),
  ];
}

function showAccount(row) {
  const account = accountOf(row);
  const figures = [
    `self ${percent(shareOf(table.own[row]))} (${counted(table.own[row], "sample")})`,
    `total ${percent(shareOf(table.total[row]))}`,
    counted(table.calls[row], "call"),
  ];
  const fate = hasLog && span(isLost(row) && "bad", fates[table.fate[row]].sentence);
  const absence = "It is too cold for this page to hold more. `reheat explain` has its account.";
  const parts = [
    element("h2", "", table.name[row]),
    paragraph("", figures.join(" · ")),
    fate && paragraph("", fate, " ", account?.build?.join(" ")),
    account ? accountParts(account, row) : paragraph("quiet", prose(absence)),
  ];
  byId("account").replaceChildren(element("div", "", parts));
}

// The top of the page: three figures, and what is most worth fixing.

/** Below this share of applied samples, much of the gain is at stake. */
const LOW_SHARE = 0.8;

const change = (ratio) => `${ratio < 1 ? "−" : "+"}${(100 * Math.abs(ratio - 1)).toFixed(1)}%`;

function appliedFigure({ applied }) {
  if (applied === null) {
    return ["Unknown", "quiet", "Needs a build's `--log`."];
  }
  return [percent(applied), applied < LOW_SHARE ? "bad" : "good", "of the samples reached the build"];
}

function densityFigure({ density: { found, enough } }) {
  const note = `density ${brief(Math.floor(found))}, where ${enough} will do`;
  return found < enough ? ["Too few", "bad", note] : ["Enough", "good", note];
}

function gainFigure({ gain }) {
  if (!gain) return ["Unknown", "quiet", "Needs `reheat optimize`."];
  const notes = [
    gain.is_within_noise && "within noise",
    gain.interval && `95% interval ${gain.interval.map(change).join(" to ")}`,
    gain.text && `code ${change(gain.text)}`,
  ];
  const tone = gain.is_within_noise ? "quiet" : gain.time < 1 ? "good" : "bad";
  return [change(gain.time), tone, notes.filter(Boolean).join("; ")];
}

function showVerdict() {
  document.title = `${overview.title} · reheat`;
  byId("title").textContent = overview.title;
  byId("subtitle").textContent = [
    verdict.flavour,
    counted(table.name.length + overview.omitted, "function"),
    counted(verdict.samples, "sample"),
    `hot from ${exact(verdict.hot_count)}`,
  ].join(" · ");

  const figures = { Applied: appliedFigure, Samples: densityFigure, "Run time": gainFigure };
  for (const [label, describe] of Object.entries(figures)) {
    const [figure, tone, note] = describe(verdict);
    const parts = [element("dd", `figure ${tone}`, figure), element("dd", "quiet", prose(note))];
    byId("figures").append(element("div", "", element("dt", "", label), parts));
  }

  for (const { problem, fix, functions } of verdict.findings) {
    const examples = functions.items && element("div", "quiet", links(functions));
    byId("findings").append(element("li", "", problem, " ", span("quiet", prose(fix)), examples));
  }
  if (verdict.findings.length === 0) {
    const text = hasLog ? "Nothing stands out." : "Nothing that the profile alone shows.";
    byId("findings").append(element("li", "plain quiet", text));
  }
}

// Ties the parts together. The address names the selected function, so links and Back work.

function show(row) {
  functionTable.select(row);
  showAccount(row);
}

/** Walking the table or the graph would flood the history. */
function selectInPlace(row) {
  history.replaceState(null, "", `#${row}`);
  show(row);
}

function showAddressed() {
  const row = Number(location.hash.slice(1));
  if (table.name.length > 0) show(row in table.name ? row : 0);
}

showVerdict();
const functionTable = new FunctionTable(selectInPlace);
const flameGraph = new FlameGraph(selectInPlace);
showAddressed();
flameGraph.draw();

addEventListener("hashchange", () => {
  showAddressed();
  const account = byId("account");
  account.focus({ preventScroll: true });
  account.querySelector("h2")?.scrollIntoView({ block: "nearest" });
});

const search = byId("search");
search.oninput = () => flameGraph.highlight(functionTable.search(search.value));
search.onkeydown = (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  functionTable.enter();
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
  search.select();
});

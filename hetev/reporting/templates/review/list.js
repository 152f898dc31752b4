// The list of cases, with its filters and order. It draws only the rows in view.

const ROW_HEIGHT = 28;
const SHORT = { unknown: "?", insufficient: "?", "note changed": "changed" };
const headings = [...byId("heading").children];
const filters = [...document.querySelectorAll("#filters select[data-column]")];
let order = null; // a column's name, and 1 or -1

function cell(item, name) {
  if (name === "doc_id") return item.machine.doc_id;
  if (name === "review") return view.blind && isReviewed(item) ? "done" : reviewStatus(item);
  if (name === "ami_probability") return view.blind || !item.machine[name] ? "" : Number(item.machine[name]).toFixed(2);
  return standing(item, name);
}

function matchesFilter(item, { dataset, value }) {
  if (!value) return true;
  if (value === "done") return isReviewed(item);
  if (value === "open") return !isReviewed(item);
  return cell(item, dataset.column) === value;
}

function matchesSearch(item, words) {
  const texts = [item.machine.subject_id, item.machine.hadm_id, item.decision.comment, ...item.notes.map(({ id }) => id)];
  if (!view.blind) texts.push(...item.citations.map(({ text }) => text));
  return texts.some((text) => text?.toLowerCase().includes(words));
}

const certainty = (item) => Math.abs(Number(item.machine.ami_probability) - 0.5);

function relist() {
  const words = byId("search").value.trim().toLowerCase();
  view.listed = cases.filter((item) =>
    filters.every((filter) => matchesFilter(item, filter)) && (!words || matchesSearch(item, words)));
  if (byId("uncertain").checked) {
    view.listed.sort((a, b) => certainty(a) - certainty(b));
  } else if (order) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    view.listed.sort((a, b) => order.sign * compare(cell(a, order.name), cell(b, order.name)));
  }
  for (const heading of headings) heading.dataset.order = heading.dataset.column === order?.name ? order.sign : "";
  select(view.listed[0] ?? null);
}

function sortBy(name) {
  order = name && { name, sign: order?.name === name ? -order.sign : 1 };
  if (name) byId("uncertain").checked = false;
  relist();
}

function drawList() {
  const { scrollTop, clientHeight } = byId("scroller");
  const first = Math.floor(scrollTop / ROW_HEIGHT);
  const inView = view.listed.slice(first, first + clientHeight / ROW_HEIGHT + 2);
  byId("rows").replaceChildren(...inView.map((item, at) => listRow(item, first + at)));
  const reviewed = cases.filter(isReviewed).length;
  const withSpans = cases.filter((item) => item.decision.spans).length;
  byId("progress").textContent = `${counted(view.listed.length)} of ${counted(cases.length)} shown, `
    + `${counted(reviewed)} reviewed, ${counted(withSpans)} with spans checked`;
}

function listRow(item, position) {
  const row = element("div", "", { className: "row", role: "option", ariaSelected: item === view.selected });
  row.onclick = () => select(item);
  row.style.top = `${position * ROW_HEIGHT}px`;
  row.appendChild(element("span", "", { title: item.machine.doc_id })).append(element("bdi", item.machine.doc_id));
  for (const heading of headings.slice(1)) {
    const value = cell(item, heading.dataset.column);
    row.appendChild(element("span", SHORT[value] ?? value, { title: value })).dataset.value = value;
  }
  return row;
}

function select(item) {
  view.selected = item;
  lastRun = null;
  const scroller = byId("scroller");
  const top = view.listed.indexOf(item) * ROW_HEIGHT;
  byId("rows").style.height = `${view.listed.length * ROW_HEIGHT}px`;
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight));
  drawList();
  byId("case").hidden = byId("decision").hidden = !item;
  if (!item) return;
  drawCase();
  drawNotes();
}

function step(by) {
  const next = view.listed[view.listed.indexOf(view.selected) + by];
  if (next) select(next);
}

function nextOpenCase() {
  const at = view.listed.indexOf(view.selected);
  const next = [...view.listed.slice(at + 1), ...view.listed.slice(0, at)].find((item) => !isReviewed(item));
  if (next) select(next);
  else hint("No other listed case is open.");
}

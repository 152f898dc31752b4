"use strict";
// Text from a note only ever becomes a text node.

const ROW_HEIGHT = 28;
const WHAS = ["met", "not met", "insufficient"];
const VERDICTS = {
  ami: "Acute MI diagnosed", whas: "Worcester criteria", pain: "Chest pain", pain_prolonged: "Prolonged or unrelieved",
  biomarker: "Biomarker raised", ecg: "ECG changes", perioperative: "Perioperative",
};
const byId = (id) => document.getElementById(id);
const columns = byId("list").dataset.columns.split(",");
const headings = [...byId("heading").children];
const filters = [...document.querySelectorAll("#filters select")];

const cases = [...document.querySelectorAll("script.case")].map((script) => {
  const [key, cells, cited, notes] = JSON.parse(script.textContent);
  const item = Object.fromEntries(columns.map((name, at) => [name, cells[at]]));
  item.citations = cited.map(([criterion, verdict, text, doc, start, end]) => ({ criterion, verdict, text, doc, start, end }));
  return Object.assign(item, { key: `hetev-review-${key}`, notes, decision: {} });
});
let listed = cases;
let selected = null;
let order = null;

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function warn(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: false });
}

// Decisions hold the reviewer's own verdicts, so they keep their meaning if the notes are extracted again.

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    warn("This browser cannot keep your decisions. Export them before you close or reload the page.");
  }
}

function loadDecisions() {
  withStorage((storage) => {
    const stored = new Set(Object.keys(storage));
    for (const item of cases) item.decision = stored.has(item.key) ? JSON.parse(storage.getItem(item.key)) : {};
  });
}

function decide(change) {
  if (!selected) return;
  const decision = Object.assign(selected.decision, change);
  withStorage((storage) => {
    if (decision.ami || decision.comment || decision.spans) storage.setItem(selected.key, JSON.stringify(decision));
    else storage.removeItem(selected.key);
  });
  drawList();
  drawVerdicts();
}

function cell(item, name) {
  if (name !== "review") return item[name];
  if (!item.decision.ami) return "open";
  return item.decision.ami === item.ami && item.decision.whas === item.whas ? "accepted" : "overruled";
}

function evidence(item) {
  const place = ({ doc, start, end }) => (doc === null ? "labs" : `${doc}:${start}-${end}`);
  return item.citations.map((each) => `${each.criterion}=${each.verdict} [${place(each)}] "${each.text}"`).join("; ");
}

// The list draws only the rows in view.

function relist() {
  const words = byId("search").value.trim().toLowerCase();
  const chosen = filters.filter((filter) => filter.value);
  const searched = (item) => (item.searched ??= [
    item.subject_id, item.hadm_id, ...item.notes.map(([id]) => id), ...item.citations.map((each) => each.text),
  ].join("\n").toLowerCase());
  listed = cases.filter((item) =>
    chosen.every((filter) => cell(item, filter.dataset.column) === filter.value) && (!words || searched(item).includes(words)));
  if (order) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    listed.sort((a, b) => order.sign * compare(cell(a, order.name), cell(b, order.name)));
  }
  select(listed[0] ?? null);
}

function drawList() {
  const { scrollTop, clientHeight } = byId("scroller");
  const first = Math.floor(scrollTop / ROW_HEIGHT);
  const rows = listed.slice(first, first + clientHeight / ROW_HEIGHT + 2).map((item, at) => {
    const row = element("div", "", { className: "row", role: "option", ariaSelected: item === selected, onclick: () => select(item) });
    row.style.top = `${(first + at) * ROW_HEIGHT}px`;
    row.appendChild(element("span", "", { title: item.doc_id })).append(element("bdi", item.doc_id));
    row.append(...headings.slice(1).map((heading) => verdict("span", cell(item, heading.dataset.column))));
    return row;
  });
  byId("rows").replaceChildren(...rows);
  const count = (items) => items.length.toLocaleString("en");
  byId("progress").textContent = `${count(listed)} of ${count(cases)} shown, ${count(cases.filter((item) => item.decision.ami))} reviewed, `
    + `${count(cases.filter((item) => item.decision.spans))} with spans checked`;
}

function verdict(tag, value) {
  const node = element(tag, value);
  node.dataset.value = value;
  return node;
}

function select(item) {
  selected = item;
  const scroller = byId("scroller");
  const top = listed.indexOf(item) * ROW_HEIGHT;
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight));
  drawList();
  byId("case").hidden = !item;
  if (!item) return;
  const ids = [item.doc_id, item.subject_id && `patient ${item.subject_id}`, item.hadm_id && `admission ${item.hadm_id}`];
  byId("name").textContent = ids.filter(Boolean).join(", ");
  byId("comment").value = item.decision.comment ?? "";
  drawVerdicts();
  drawNotes(item);
}

function step(by) {
  select(listed[listed.indexOf(selected) + by] ?? selected);
}

// The selected case.

function drawVerdicts() {
  byId("restore").hidden = !selected.decision.spans;
  byId("confirm").ariaPressed = selected.notes.every(([id]) => isCorrected(selected, id));
  byId("verdicts").replaceChildren(...Object.entries(VERDICTS).flatMap(([name, label]) => {
    const own = selected.decision[name];
    const value = verdict("dd", own ?? selected[name]);
    if (own && own !== selected[name]) value.append(` (was ${selected[name]})`);
    const cited = element("dd", "");
    for (const citation of selected.citations.filter((each) => each.criterion === name)) {
      cited.append(element("button", citation.text, { disabled: citation.doc === null, onclick: () => reveal(citation.mark) }));
    }
    if (name === "biomarker" && selected.biomarker_trend) cited.append(`Serial values: ${selected.biomarker_trend}`);
    return [element("dt", label), value, cited];
  }));
}

async function batchOfNotes(number) {
  const embedded = byId(`notes-${number}`);
  if (embedded) return JSON.parse(embedded.textContent);
  const script = element("script", "", { src: `review/${number}.js`, charset: "utf-8" });
  await new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })))
    .catch(() => warn(`review/${number}.js is missing. Keep that folder beside this page.`));
  script.remove();
  return script.notes;
}

async function drawNotes(item, scrollTop = 0) {
  byId("notes").replaceChildren();
  const nodes = [];
  for (const [id, batch, position] of item.notes) {
    const notes = await batchOfNotes(batch);
    if (!notes) return;
    const [text, found] = notes[position];
    const characters = Array.from(text); // Offsets count code points, and JavaScript's strings do not.
    const note = { id, characters, spans: correctedSpans(item, id, characters) ?? found };
    if (item.notes.length > 1) nodes.push(element("h4", id));
    nodes.push(highlighted(note, item.citations.filter((each) => each.doc === id)));
    shownNotes.set(nodes.at(-1), note);
  }
  if (item !== selected) return;
  byId("notes").replaceChildren(...nodes);
  byId("notes").scrollTop = scrollTop;
}

function highlighted({ characters, spans }, citations) {
  const marks = spans.map(([start, end, type, assertion]) => ({ start, end, type, assertion, citations: [] }));
  for (const citation of citations) {
    const mark = marks.find(({ start, end }) => start < citation.end && citation.start < end);
    if (mark) mark.citations.push(citation);
    else marks.push({ start: citation.start, end: citation.end, citations: [citation] });
  }
  const paragraph = element("p", "");
  let done = 0;
  for (const { start, end, type, assertion, citations: cited } of marks.sort((a, b) => a.start - b.start)) {
    const className = [type, cited.length && "cited"].filter(Boolean).join(" ");
    const mark = element("mark", characters.slice(Math.max(start, done), end).join(""), { className, title: [type, assertion].filter(Boolean).join(", ") });
    mark.onclick = () => choose(mark);
    if (assertion && assertion !== "Present") mark.dataset.assertion = assertion.toLowerCase();
    for (const citation of cited) citation.mark = mark;
    paragraph.append(characters.slice(done, start).join(""), mark);
    done = Math.max(done, end);
  }
  paragraph.append(characters.slice(done).join(""));
  return paragraph;
}

function choose(mark) {
  document.querySelector("mark.current")?.classList.remove("current");
  mark?.classList.add("current");
}

function reveal(mark) {
  choose(mark);
  mark?.scrollIntoView({ block: "center" });
}

function nextEvidence() {
  const marks = [...document.querySelectorAll("#notes .cited")];
  reveal(marks[(marks.indexOf(document.querySelector("mark.current")) + 1) % marks.length]);
}

function exportCases() {
  // The same guard against formulas as in spreadsheet.py.
  const quoted = (text) => `"${(/^([\t\r]|\s*[=+\-@＝＋－＠])/.test(text) ? "'" + text : text).replaceAll('"', '""')}"`;
  const rows = cases.map((item) => [
    ...columns.map((name) => (name === "evidence" ? evidence(item) : item[name])),
    cell(item, "review"), item.decision.ami ?? "", item.decision.whas ?? "", item.decision.comment ?? "",
  ]);
  const lines = [[...columns, "review", "reviewed_ami", "reviewed_whas", "comment"], ...rows].map((row) => row.map(quoted).join(",") + "\r\n");
  download("reviewed-cases.csv", "text/csv", lines);
}

function download(name, type, lines) {
  element("a", "", { href: URL.createObjectURL(new Blob(lines, { type })), download: name }).click();
}

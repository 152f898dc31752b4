// The selected case's notes, with their spans and evidence marked.

const shownNotes = new Map(); // by paragraph: the note's id, characters and spans
let shownCase = null; // null while its notes load, when nothing can be decided

async function batchOfNotes(number) {
  const embedded = byId(`notes-${number}`);
  if (embedded) return JSON.parse(embedded.textContent);
  const script = element("script", "", { src: `review/${number}.js`, charset: "utf-8" });
  await new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })))
    .catch(() => warn(`review/${number}.js is missing. Keep that folder beside this page.`));
  script.remove();
  return script.notes;
}

// A note with its corrected spans, or else the machine's. Null if its file is missing.
async function loadNote(item, { id, batch, position }) {
  const notes = await batchOfNotes(batch);
  if (!notes) return null;
  const [text, found] = notes[position];
  const characters = Array.from(text); // Offsets count code points, and JavaScript's strings do not.
  return { id, text, characters, spans: correctedSpans(item, id, characters) ?? found };
}

async function drawNotes({ keepPlace = false } = {}) {
  const item = view.selected;
  const scrollTop = keepPlace ? byId("notes").scrollTop : 0;
  shownCase = null;
  if (!keepPlace) byId("notes").replaceChildren();
  const notes = await Promise.all(item.notes.map((place) => loadNote(item, place)));
  if (item !== view.selected || notes.includes(null)) return;
  shownNotes.clear();
  byId("notes").replaceChildren();
  for (const note of notes) {
    const citations = item.citations.filter(({ doc }) => doc === note.id);
    const paragraph = view.blind ? element("p", note.text) : highlighted(note, citations);
    if (notes.length > 1) byId("notes").append(element("h4", note.id));
    byId("notes").append(paragraph);
    shownNotes.set(paragraph, note);
  }
  byId("notes").scrollTop = scrollTop;
  shownCase = item;
}

function highlighted({ characters, spans }, citations) {
  const stretches = spans.map(([start, end, type, assertion]) => ({ start, end, type, assertion, citations: [] }));
  for (const citation of citations) {
    const overlapping = stretches.find(({ start, end }) => start < citation.end && citation.start < end);
    if (overlapping) overlapping.citations.push(citation);
    else stretches.push({ start: citation.start, end: citation.end, citations: [citation] });
  }
  const paragraph = element("p");
  let done = 0;
  for (const stretch of stretches.sort((a, b) => a.start - b.start)) {
    const words = characters.slice(Math.max(stretch.start, done), stretch.end).join("");
    paragraph.append(characters.slice(done, stretch.start).join(""), markOf(words, stretch));
    done = Math.max(done, stretch.end);
  }
  paragraph.append(characters.slice(done).join(""));
  return paragraph;
}

function markOf(words, { type, assertion, citations }) {
  const mark = element("mark", words, { title: [type, assertion].filter(Boolean).join(", ") });
  mark.className = [type, citations.length && "cited"].filter(Boolean).join(" ");
  mark.onclick = () => choose(mark);
  if (assertion && assertion !== "Present") mark.dataset.assertion = assertion.toLowerCase();
  for (const citation of citations) citation.mark = mark;
  return mark;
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

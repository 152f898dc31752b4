
// Correcting spans. A note's corrected spans are part of its case's decision, as offsets and with none of its text.
// Those offsets skip white space, since a decision also follows its notes when their line ends change.

const TYPES = [...document.querySelectorAll("#marking [data-type]")].map((button) => button.dataset.type);
const shownNotes = new WeakMap(); // by paragraph: the note's id, characters and spans
const isCorrected = ({ decision }, id) => Object.hasOwn(decision.spans ?? {}, id);
const isLetter = (character) => /[\p{L}\p{N}\p{M}]/u.test(character ?? "");

// The selected words, or else the span that was clicked.
function chosenWords() {
  const selection = getSelection();
  const range = selection.isCollapsed ? new Range() : selection.getRangeAt(0);
  const current = document.querySelector("mark.current");
  if (selection.isCollapsed && current) range.selectNodeContents(current);
  const paragraph = [...document.querySelectorAll("#notes p")].find((each) => each.contains(range.startContainer));
  if (!paragraph) return null;
  const note = shownNotes.get(paragraph);
  const offset = (node, at) => {
    const before = new Range();
    before.setStart(paragraph, 0);
    before.setEnd(node, at);
    return Math.min(Array.from(before.toString()).length, note.characters.length);
  };
  let [start, end] = [offset(range.startContainer, range.startOffset), offset(range.endContainer, range.endOffset)];
  const { characters } = note;
  while (start < end && /\s/.test(characters[start])) start++;
  while (start < end && /\s/.test(characters[end - 1])) end--;
  if (start === end) return null;
  while (isLetter(characters[start]) && isLetter(characters[start - 1])) start--;
  while (isLetter(characters[end - 1]) && isLetter(characters[end])) end++;
  return { note, start, end };
}

const visiblePlaces = (characters) => characters.flatMap((character, at) => (/\s/.test(character) ? [] : [at]));

function correctedSpans(item, id, characters) {
  if (!isCorrected(item, id)) return null;
  const places = visiblePlaces(characters);
  return item.decision.spans[id].map(([first, last, ...rest]) => [places[first], places[last] + 1, ...rest]);
}

function keepSpans(notes) {
  const kept = notes?.map(({ id, characters, spans }) => {
    const places = visiblePlaces(characters);
    const before = (offset) => places.findLastIndex((place) => place < offset) + 1;
    return [id, spans.map(([start, end, ...rest]) => [before(start), before(end) - 1, ...rest])];
  });
  decide({ spans: kept && { ...selected.decision.spans, ...Object.fromEntries(kept) } });
  drawNotes(selected, byId("notes").scrollTop);
}

// With no type, it only removes the spans that the words touch.
function markWords(type) {
  const chosen = chosenWords();
  if (!chosen) return;
  const { note, start, end } = chosen;
  const apart = note.spans.filter(([from, to]) => to <= start || end <= from);
  getSelection().removeAllRanges();
  keepSpans([{ ...note, spans: type ? [...apart, [start, end, type]].sort((a, b) => a[0] - b[0]) : apart }]);
}

function confirmSpans() {
  keepSpans([...document.querySelectorAll("#notes p")].map((paragraph) => shownNotes.get(paragraph)));
}

async function exportSpans() {
  const lines = [];
  for (const item of cases) {
    for (const [id, batch, position] of item.notes.filter(([id]) => isCorrected(item, id))) {
      const notes = await batchOfNotes(batch);
      if (!notes) return;
      const [text] = notes[position];
      const label = correctedSpans(item, id, Array.from(text)).map((span) => span.slice(0, 3));
      lines.push(JSON.stringify({ id, subject_id: item.subject_id || null, text, label }) + "\n");
    }
  }
  if (lines.length) download("corrected-spans.jsonl", "application/jsonl", lines);
  else warn("No note's spans have been corrected or confirmed yet.");
}

// Correcting spans. A note's corrected spans are part of its case's decision, as offsets and with none of its text.
// Those offsets skip white space, since a decision also follows its notes when their line ends change.

const isCorrected = ({ decision }, id) => Object.hasOwn(decision.spans ?? {}, id);
const isLetter = (character) => /[\p{L}\p{N}\p{M}]/u.test(character ?? "");
const isSpace = (character) => /\s/.test(character);
const visiblePlaces = (characters) => characters.flatMap((character, at) => (isSpace(character) ? [] : [at]));

function correctedSpans(item, id, characters) {
  if (!isCorrected(item, id)) return null;
  const places = visiblePlaces(characters);
  return item.decision.spans[id].map(([first, last, ...rest]) => [places[first], places[last] + 1, ...rest]);
}

function keepSpans(item, notes) {
  const spans = { ...item.decision.spans };
  for (const note of notes) {
    const places = visiblePlaces(note.characters);
    const visibleBefore = (offset) => places.findLastIndex((place) => place < offset) + 1;
    const kept = note.spans.map(([start, end, ...rest]) => [visibleBefore(start), visibleBefore(end) - 1, ...rest]);
    Object.defineProperty(spans, note.id, { value: kept, enumerable: true, writable: true }); // even "__proto__"
  }
  takeStep(item, { spans });
}

const confirmSpans = (item) => keepSpans(item, shownNotes.values());

// With no type, it only removes the spans that the words touch. A span that is retyped keeps its assertion.
function markWords(item, type) {
  const range = chosenRange();
  const chosen = range && wordsIn(range);
  if (!chosen) return hint("Select some words in the note, or click a span.");
  if (!isInView(range)) return hint("Those words are out of view, so they were left alone.");
  const { note, start, end } = chosen;
  const isTouched = ([from, to]) => from < end && start < to;
  const spans = note.spans.filter((span) => !isTouched(span));
  const assertion = note.spans.find(isTouched)?.[3] ?? null;
  if (type) spans.push([start, end, type, assertion]);
  getSelection().removeAllRanges();
  keepSpans(item, [{ ...note, spans: spans.sort((a, b) => a[0] - b[0]) }]);
}

// The selected words, or else the span that was clicked.
function chosenRange() {
  if (!getSelection().isCollapsed) return getSelection().getRangeAt(0);
  const current = document.querySelector("mark.current");
  if (!current) return null;
  const range = new Range();
  range.selectNodeContents(current);
  return range;
}

function isInView(range) {
  const words = range.getBoundingClientRect();
  const pane = byId("notes").getBoundingClientRect();
  return words.bottom > Math.max(pane.top, 0) && words.top < Math.min(pane.bottom, innerHeight);
}

// The note and the offsets of a range, without white space at its ends, and grown to whole words.
function wordsIn(range) {
  const paragraph = [...shownNotes.keys()].find((each) => each.contains(range.startContainer));
  if (!paragraph) return null;
  const note = shownNotes.get(paragraph);
  const { characters } = note;
  const offset = (node, at) => {
    const before = new Range();
    before.setStart(paragraph, 0);
    before.setEnd(node, at);
    return Math.min(Array.from(before.toString()).length, characters.length);
  };
  let start = offset(range.startContainer, range.startOffset);
  let end = offset(range.endContainer, range.endOffset);
  while (start < end && isSpace(characters[start])) start++;
  while (start < end && isSpace(characters[end - 1])) end--;
  if (start === end) return null;
  while (isLetter(characters[start]) && isLetter(characters[start - 1])) start--;
  while (isLetter(characters[end - 1]) && isLetter(characters[end])) end++;
  return { note, start, end };
}

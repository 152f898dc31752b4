// The files that a review leaves: reviewed-cases.csv, which holds all of it, and corrected-spans.jsonl, to train on.

function exportCases() {
  const rows = cases.map((item) => ({ ...item.machine, evidence: evidenceText(item), ...reviewCells(item) }));
  const columns = [...SETUP.columns, ...SETUP.review_columns];
  const lines = rows.map((row) => csvLine(columns.map((name) => row[name] ?? "")));
  download("reviewed-cases.csv", "text/csv", [csvLine(columns), ...lines]);
}

function evidenceText({ citations }) {
  const place = ({ doc, start, end }) => (doc === null ? "labs" : `${doc}:${start}-${end}`);
  return citations.map((each) => `${each.criterion}=${each.verdict} [${place(each)}] "${each.text}"`).join("; ");
}

function reviewCells(item) {
  const { verdicts, comment, time, blind, spans, earlier, saved } = item.decision;
  return {
    review: reviewStatus(item),
    ...Object.fromEntries(FIELDS.map((field) => [`reviewed_${field}`, verdicts?.[field]])),
    comment,
    reviewer: view.reviewer,
    reviewed_at: time,
    blind: verdicts && (blind ? "yes" : "no"),
    review_details: JSON.stringify({ notes: item.key, saved, spans, earlier }),
  };
}

async function exportSpans() {
  const lines = [];
  for (const item of cases) {
    for (const place of item.notes.filter(({ id }) => isCorrected(item, id))) {
      const note = await loadNote(item, place);
      if (!note) return;
      const label = note.spans.map((span) => span.slice(0, 3));
      lines.push(asciiJson({ id: note.id, subject_id: item.machine.subject_id || null, text: note.text, label }) + "\n");
    }
  }
  if (lines.length) download("corrected-spans.jsonl", "application/jsonl", lines);
  else hint("No note's spans have been corrected or confirmed yet.");
}

// So that it reads the same under the --encoding of other annotations.
function asciiJson(value) {
  return JSON.stringify(value).replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function download(name, type, lines) {
  element("a", "", { href: URL.createObjectURL(new Blob(lines, { type })), download: name }).click();
}

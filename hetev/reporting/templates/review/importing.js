// Loading reviewed-cases.csv again. Nothing is stored unless the whole file can be read.

async function importCases(file) {
  try {
    const rows = parseCsv(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
    if (!rows.length || !("reviewed_ami" in rows[0] && "doc_id" in rows[0])) throw new Error("it is no export of this page");
    const found = rows.map(readRow).filter(({ decision }) => hasWork(decision));
    signIn(reviewerOf(rows), view.blind || found.some(({ decision }) => decision.blind));
    restore(found, file.name);
  } catch (error) {
    const cause = error instanceof TypeError ? "it is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8" : error.message;
    warn(`Nothing was loaded from ${file.name}: ${cause}.`);
  }
}

// The file's own reviewer, so that one person's decisions never pass for another's.
function reviewerOf(rows) {
  const names = [...new Set(rows.map((row) => row.reviewer?.trim()).filter(Boolean))];
  if (names.length > 1) throw new Error("it names several reviewers");
  const name = names[0] ?? view.reviewer ?? byId("reviewer").value.trim();
  if (!name) throw new Error("it names no reviewer, so give your name first");
  return name;
}

function readRow(row, index) {
  const fail = (column) => {
    throw new Error(`row ${index + 2} has a ${column} that cannot be read`);
  };
  const verdicts = {};
  for (const field of FIELDS) {
    const text = row[`reviewed_${field}`]?.trim().toLowerCase();
    if (text) verdicts[field] = CHOICES[field].find((choice) => choice.toLowerCase() === text) ?? fail(`reviewed_${field}`);
  }
  if (verdicts.ami === "no") verdicts.subtype = "";
  let details = {};
  try {
    details = { ...JSON.parse(row.review_details || "{}") };
  } catch {
    fail("review_details");
  }
  const decision = { comment: row.comment || undefined, spans: details.spans, earlier: details.earlier, saved: details.saved };
  if (Object.keys(verdicts).length) {
    const agrees = Object.entries(verdicts).every(([field, value]) => value === (row[field] ?? value));
    const review = agrees ? "accepted" : "overruled";
    Object.assign(decision, { verdicts, review, time: row.reviewed_at || undefined, blind: row.blind === "yes" });
    if (row.review === "accepted" || row.review === "overruled") decision.review = row.review;
  }
  return { key: details.notes, id: row.doc_id, subject: row.subject_id, decision };
}

function restore(found, fileName) {
  const byKey = new Map(cases.map((item) => [item.key, item]));
  const byDocument = new Map(cases.map((item) => [item.machine.doc_id, item]));
  const counts = { loaded: 0, newer: 0, absent: 0 };
  for (const { key, id, subject, decision } of found) {
    const sameId = byDocument.get(id);
    const item = byKey.get(key) ?? (sameId?.machine.subject_id === (subject ?? "") ? sameId : null);
    if (!item) {
      counts.absent++;
    } else if (hasWork(item.decision) && item.decision.saved > (decision.saved ?? "")) {
      counts.newer++;
    } else {
      historyOf(item).undo.push(item.decision);
      item.decision = key && key !== item.key ? afterNotesChanged(decision) : decision;
      storeDecision(item);
      counts.loaded++;
    }
  }
  relist();
  const lines = [`Loaded ${view.reviewer}'s work on ${counted(counts.loaded)} cases from ${fileName}.`];
  if (counts.newer) lines.push(`Kept this browser's later work on ${counted(counts.newer)}.`);
  if (counts.absent) lines.push(`${counted(counts.absent)} are not on this page, so keep that file.`);
  warn([...lines, changedNotesLine()].join(" "));
}

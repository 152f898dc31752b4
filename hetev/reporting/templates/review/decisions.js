// A reviewer's decision on a case, and the steps that led to it. A decision is replaced whole, never changed:
//   verdicts  the reviewer's own, so that they keep their meaning if the notes are extracted again
//   review    "accepted" or "overruled", against the verdicts that stood at the time
//   blind     whether those verdicts were hidden
//   time      of the last change to the verdicts
//   earlier   the verdicts and time of a decision on notes that have been edited since
//   comment, spans, saved

const isReviewed = (item) => Boolean(item.decision.verdicts?.ami);
const hasWork = (decision) => Boolean(decision.verdicts || decision.earlier || decision.comment || decision.spans);

// The reviewer's verdict, or else the machine's, unless that is hidden.
function standing(item, field) {
  return item.decision.verdicts?.[field] ?? (view.blind ? "" : item.machine[field]);
}

function reviewStatus(item) {
  if (isReviewed(item)) return item.decision.review;
  return item.decision.earlier ? "note changed" : "open";
}

const worcester = (verdicts) => SETUP.worcester[SETUP.criteria.map((name) => verdicts[name] ?? "").join()];

// With no changes, this accepts the verdicts as they stand.
function decide(item, changes = {}) {
  const known = view.blind ? FIELDS.filter((field) => standing(item, field)) : FIELDS;
  const before = Object.fromEntries(known.map((field) => [field, standing(item, field)]));
  const verdicts = { ...before, ...changes };
  const whasFollowsCriteria = !("whas" in changes) && before.whas === worcester(before);
  if (whasFollowsCriteria && worcester(verdicts)) verdicts.whas = worcester(verdicts);
  if (changes.subtype) verdicts.ami = "yes";
  if (verdicts.ami === "no") verdicts.subtype = "";
  if (changes.ami === "yes" && !verdicts.subtype && !view.blind) verdicts.subtype = item.machine.subtype || "unspecified";

  const agrees = Object.entries(verdicts).every(([field, value]) => value === item.machine[field]);
  const review = agrees ? "accepted" : "overruled";
  if (review === item.decision.review && JSON.stringify(verdicts) === JSON.stringify(item.decision.verdicts)) return;
  takeStep(item, { verdicts, review, blind: view.blind, time: new Date().toISOString(), earlier: undefined });
}

function reopen(item) {
  if (item.decision.verdicts) takeStep(item, { verdicts: undefined, review: undefined, time: undefined });
}

// Each case has its own history, so undoing never touches a case that is out of view.

const histories = new Map();
let lastRun = null; // names the steps that merge into one, as the letters of a comment do

function historyOf(item) {
  if (!histories.has(item)) histories.set(item, { undo: [], redo: [] });
  return histories.get(item);
}

function takeStep(item, changes, run = null) {
  const history = historyOf(item);
  if (run === null || run !== lastRun) history.undo.push(item.decision);
  history.redo = [];
  lastRun = run;
  replaceDecision(item, { ...item.decision, ...changes });
}

function retrace(item, from, to) {
  if (!from.length) return;
  lastRun = null;
  to.push(item.decision);
  replaceDecision(item, from.pop());
}

const undo = (item) => retrace(item, historyOf(item).undo, historyOf(item).redo);
const redo = (item) => retrace(item, historyOf(item).redo, historyOf(item).undo);

function replaceDecision(item, decision) {
  const spansChanged = decision.spans !== item.decision.spans;
  item.decision = { ...decision, saved: new Date().toISOString() };
  storeDecision(item);
  drawList();
  drawDecision();
  if (spansChanged && item === view.selected) drawNotes({ keepPlace: true });
}

// Offsets into an edited note mean nothing, and its verdicts need another look. The comment stays.
function afterNotesChanged({ verdicts, time, earlier, comment, saved }) {
  return { earlier: verdicts ? { verdicts, time } : (earlier ?? {}), comment, saved };
}

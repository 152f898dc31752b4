// Decisions in the browser's local storage, under the reviewer's name and the key of the case's notes.
// Chromium has one store for all local files, and Firefox one for each file.

const storagePrefix = () => `hetev-review/${encodeURIComponent(view.reviewer.toLowerCase())}/`;
const identity = ({ machine }) => JSON.stringify([machine.doc_id, machine.subject_id, machine.hadm_id]);
const hasStaleDecision = new Set(); // the cases with a decision on their earlier notes

function withStorage(action) {
  try {
    return action();
  } catch {
    warn("This browser cannot keep your decisions. Export them before you close or reload the page.");
    window.onbeforeunload = (event) => event.preventDefault();
    return null;
  }
}

function storeDecision(item) {
  const entry = { decision: item.decision, identity: identity(item), source: SETUP.source, page: location.pathname };
  withStorage(() => {
    // An empty decision is stored only to hide one on the case's earlier notes.
    if (hasWork(item.decision) || hasStaleDecision.has(item)) localStorage.setItem(storagePrefix() + item.key, JSON.stringify(entry));
    else localStorage.removeItem(storagePrefix() + item.key);
  });
}

function loadDecisions() {
  const prefix = storagePrefix();
  const names = withStorage(() => Object.keys(localStorage).filter((name) => name.startsWith(prefix)));
  if (!names) return;
  const stored = new Map(names.map((name) => [name, JSON.parse(localStorage.getItem(name))]));
  const onOtherNotes = latestOfThisStudy(stored);
  hasStaleDecision.clear();
  for (const item of cases) {
    const own = stored.get(prefix + item.key);
    const stale = onOtherNotes.get(identity(item));
    if (stale) hasStaleDecision.add(item);
    item.decision = own?.decision ?? (stale ? afterNotesChanged(stale) : {});
  }
}

// Of the decisions whose notes are not on this page. Another study may use the same ids, so its own are passed over.
function latestOfThisStudy(stored) {
  const keys = new Set(cases.map((item) => storagePrefix() + item.key));
  const found = [...stored].filter(([name, { decision, source, page }]) =>
    !keys.has(name) && hasWork(decision) && ((source && source === SETUP.source) || page === location.pathname));
  found.sort(([, a], [, b]) => (a.decision.saved < b.decision.saved ? -1 : 1));
  return new Map(found.map(([, entry]) => [entry.identity, entry.decision]));
}

// A tab remembers who is reviewing through a reload. A new tab asks again, since it may be someone else.

function rememberReviewer() {
  withStorage(() => sessionStorage.setItem("hetev-reviewer", JSON.stringify([view.reviewer, view.blind])));
}

function rememberedReviewer() {
  return withStorage(() => JSON.parse(sessionStorage.getItem("hetev-reviewer")));
}

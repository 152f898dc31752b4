// Asking who reviews, and opening their work.

function signIn(reviewer, blind) {
  if (reviewer !== view.reviewer) for (const item of cases) item.decision = {};
  Object.assign(view, { reviewer, blind });
  rememberReviewer();
  histories.clear();
  loadDecisions();
  document.body.classList.toggle("blind", blind);
  byId("who").textContent = blind ? `${reviewer}, blind` : reviewer;
  for (const filter of filters) filter.value = "";
  showWelcome(false);
  document.activeElement.blur();
  relist();
  if (changedNotesLine()) warn(changedNotesLine());
}

function changedNotesLine() {
  const changed = cases.filter((item) => item.decision.earlier).length;
  if (!changed) return "";
  return `Cases whose notes have changed since you reviewed them: ${counted(changed)}. They are open again, with your comments.`;
}

function showWelcome(shown) {
  byId("welcome").hidden = !shown;
  byId("work").hidden = shown;
  byId("problem").hidden = true;
  if (shown) byId("reviewer").focus();
}

function start() {
  connectControls();
  byId("welcome").onsubmit = (event) => {
    event.preventDefault();
    signIn(byId("reviewer").value.trim().replace(/\s+/g, " "), byId("blind").checked);
  };
  byId("who").onclick = () => showWelcome(true);
  byId("problem").onclick = () => (byId("problem").hidden = true);
  for (const button of document.querySelectorAll(".load")) button.onclick = () => byId("file").click();
  byId("file").onchange = async ({ target }) => {
    if (byId("work").hidden) view.blind = byId("blind").checked;
    if (target.files.length) await importCases(target.files[0]);
    target.value = "";
  };
  window.onstorage = ({ key }) => { // another tab has changed it
    if (!view.reviewer || !key?.startsWith(storagePrefix())) return;
    histories.clear();
    loadDecisions();
    drawList();
    drawDecision();
    if (view.selected) drawNotes({ keepPlace: true });
  };
  const remembered = rememberedReviewer();
  if (remembered) signIn(...remembered);
  else showWelcome(true);
}

// Chromium can run this script before it has registered the page. Storage that is touched then, even by a listener,
// reads as empty and silently drops every write. The browser answers this question only once it knows the page.
Promise.allSettled([navigator.storage?.persisted()]).then(start);

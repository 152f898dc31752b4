// Buttons and keys. Deciding a case never moves on, so no key or click can decide one that has not been seen.

const opposite = { yes: "no", no: "yes" };
const nextWhas = (item) => CHOICES.whas[(CHOICES.whas.indexOf(standing(item, "whas")) + 1) % CHOICES.whas.length];

// By the id of their buttons. Each takes the selected case.
const caseActions = {
  accept: (item) => decide(item),
  overrule: (item) => decide(item, { ami: opposite[item.machine.ami] }),
  yes: (item) => decide(item, { ami: "yes" }),
  no: (item) => decide(item, { ami: "no" }),
  reopen,
  undo,
  redo,
  unmark: (item) => markWords(item, null),
  confirm: confirmSpans,
  ...Object.fromEntries(SETUP.types.map((type) => [`mark-${type}`, (item) => markWords(item, type)])),
};

function onShownCase(action) {
  return () => view.selected && view.selected === shownCase && action(view.selected);
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  Enter: nextOpenCase,
  w: onShownCase((item) => decide(item, { whas: nextWhas(item) })),
  u: onShownCase(reopen),
  c: () => byId("comment").focus(),
  "/": () => byId("search").focus(),
  e: () => unlessTyping(exportCases),
};
const BLIND_KEYS = { ...KEYS, y: onShownCase(caseActions.yes), n: onShownCase(caseActions.no) };
const SIGHTED_KEYS = {
  ...KEYS,
  a: onShownCase(caseActions.accept),
  o: onShownCase(caseActions.overrule),
  n: nextEvidence,
  x: onShownCase(caseActions.unmark),
  s: onShownCase(confirmSpans),
  t: () => unlessTyping(exportSpans),
  ...Object.fromEntries(SETUP.types.map((type, at) => [at + 1, onShownCase(caseActions[`mark-${type}`])])),
};

function onKey(event) {
  if (byId("work").hidden) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if ((event.ctrlKey || event.metaKey) && !event.altKey && (key === "z" || key === "y")) {
    event.preventDefault(); // The browser's own undo would reach back into another case's comment, or the search.
    if (view.selected && event.target !== byId("search")) (key === "y" || event.shiftKey ? redo : undo)(view.selected);
  } else if (event.target.matches("#search, #comment")) {
    if (key === "Escape" || (key === "Enter" && !event.shiftKey)) {
      event.preventDefault();
      event.target.blur();
    }
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || isForFocusedControl(event))) {
    onShortcut(event, key);
  }
}

// A control keeps the focus only if it was reached with Tab. It then has the keys that work it.
function isForFocusedControl({ target, key }) {
  return target.matches("select, button, input") && (key.length > 1 || key === " ");
}

function onShortcut(event, key) {
  const keys = view.blind ? BLIND_KEYS : SIGHTED_KEYS;
  const action = Object.hasOwn(keys, key) ? keys[key] : null;
  const isRepeatedDecision = event.repeat && !["j", "k", "ArrowDown", "ArrowUp"].includes(key);
  if (key.length === 1 && !isRepeatedDecision && turnsOutToBeTyping(event.key, Boolean(action))) {
    event.preventDefault();
  } else if (action) {
    event.preventDefault();
    hint("");
    if (!isRepeatedDecision) action();
  }
}

function connectControls() {
  document.addEventListener("keydown", onKey);
  document.addEventListener("pointerdown", () => {
    endBurst();
    hint("");
  });
  // A clicked button must not keep the focus, where Space would press it again, nor drop the selected words.
  for (const button of document.querySelectorAll("#work button")) {
    button.onmousedown = (event) => {
      event.preventDefault();
      document.activeElement.blur();
    };
  }
  for (const [id, action] of Object.entries(caseActions)) byId(id).onclick = onShownCase(action);
  byId("next").onclick = (event) => event.detail < 2 && nextOpenCase(); // A double click skips no case.
  byId("export").onclick = exportCases;
  byId("training").onclick = exportSpans;
  for (const row of verdictRows) {
    onChoice(row.querySelector("select"), (value) => {
      onShownCase((item) => decide(item, { [row.dataset.field]: value }))();
      drawDecision();
    });
  }
  for (const filter of filters) onChoice(filter, relist);
  onChoice(byId("uncertain"), () => sortBy(null));
  for (const heading of headings) heading.onclick = () => sortBy(heading.dataset.column);
  byId("search").oninput = relist;
  byId("comment").oninput = ({ target }) => takeStep(view.selected, { comment: target.value }, "comment");
  byId("comment").onblur = () => (lastRun = null);
  byId("scroller").onscroll = window.onresize = drawList;
}

function onChoice(control, action) {
  control.onchange = () => {
    control.blur();
    action(control.value);
  };
}

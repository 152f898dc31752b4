// A comment typed outside its box. Its first letters may be shortcuts, so once a key shows that it is a comment,
// what they did is taken back, and all of it goes into the box of the case where the typing began.

const PAUSE_MS = 700; // between keys, ends a burst
let burst = null;

function endBurst() {
  burst = null;
}

// Is told of each character that is pressed outside a box, before any shortcut acts.
function turnsOutToBeTyping(character, isShortcut) {
  if (!view.selected) return false;
  if (!burst || performance.now() - burst.lastKey > PAUSE_MS) {
    if (character === " ") return false;
    burst = { began: view.selected, text: "", before: new Map() };
  }
  burst.lastKey = performance.now();
  burst.text += character;
  if (!burst.before.has(view.selected)) {
    burst.before.set(view.selected, { decision: view.selected.decision, steps: historyOf(view.selected).undo.length });
  }
  if (isShortcut || character === " ") return false;
  moveBurstToComment();
  return true;
}

function moveBurstToComment() {
  const { began, text, before } = burst;
  endBurst();
  for (const [item, { decision, steps }] of before) {
    historyOf(item).undo.splice(steps);
    if (item.decision !== decision) replaceDecision(item, decision);
  }
  if (began !== view.selected) select(began);
  byId("comment").focus();
  takeStep(began, { comment: [began.decision.comment, text].filter(Boolean).join(" ") }, "comment");
  hint("You were typing, so it went into the comment.");
}

// A download cannot be taken back, so it waits to see whether its key began a word.
function unlessTyping(action) {
  const own = burst;
  const typed = own?.text;
  setTimeout(() => own?.text === typed && action(), PAUSE_MS / 2);
}

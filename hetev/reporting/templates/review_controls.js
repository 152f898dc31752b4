
// Buttons and keys.

const standing = (name) => selected.decision[name] ?? selected[name];
const actions = {
  accept: () => (decide({ ami: selected.ami, whas: selected.whas }), step(1)),
  overrule: () => (decide({ ami: selected.ami === "yes" ? "no" : "yes", whas: standing("whas") }), step(1)),
  whas: () => decide({ ami: standing("ami"), whas: WHAS[(WHAS.indexOf(standing("whas")) + 1) % WHAS.length] }),
  undo: () => decide({ ami: undefined, whas: undefined }),
  export: exportCases,
  unmark: () => markWords(null),
  confirm: confirmSpans,
  restore: () => keepSpans(undefined),
  training: exportSpans,
};
const keys = {
  a: actions.accept, o: actions.overrule, w: actions.whas, u: actions.undo, e: actions.export, n: nextEvidence,
  j: () => step(1), k: () => step(-1), arrowdown: () => step(1), arrowup: () => step(-1),
  c: () => byId("comment").focus(), "/": () => byId("search").focus(),
  x: actions.unmark, s: actions.confirm, t: actions.training,
  ...Object.fromEntries(TYPES.map((type, at) => [at + 1, () => markWords(type)])),
};

function start() {
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, select")) {
      if (key === "escape" || key === "enter") event.target.blur();
    } else if (Object.hasOwn(keys, key) && (selected || "et/".includes(key))) {
      event.preventDefault();
      if (!event.repeat || !"aow".includes(key)) keys[key](); // A key held down decides nothing.
    }
  });
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  for (const button of document.querySelectorAll("#marking button")) {
    button.onmousedown = (event) => event.preventDefault(); // which would drop the selection
    button.onclick ??= () => markWords(button.dataset.type);
  }
  for (const filter of filters) filter.onchange = () => (filter.blur(), relist());
  for (const heading of headings) {
    heading.onclick = () => {
      const name = heading.dataset.column;
      order = { name, sign: order?.name === name ? -order.sign : 1 };
      for (const other of headings) other.dataset.order = other === heading ? order.sign : "";
      relist();
    };
  }
  byId("search").oninput = relist;
  byId("comment").oninput = (event) => decide({ comment: event.target.value });
  byId("scroller").onscroll = window.onresize = drawList;
  window.onstorage = () => (loadDecisions(), drawList(), selected && (drawVerdicts(), drawNotes(selected, byId("notes").scrollTop))); // another tab

  loadDecisions();
  relist();
}

// Chromium can run this script before it has registered the page. Storage that is touched then, even by a listener,
// reads as empty and silently drops every write. The browser answers this question only once it knows the page.
Promise.allSettled([navigator.storage?.persisted()]).then(start);

// The panel with the selected case's verdicts, their evidence, and the reviewer's decision.

const verdictRows = [...document.querySelectorAll("#verdicts [data-field]")];

// The parts that stay the same while a case is selected.
function drawCase() {
  const { machine, citations } = view.selected;
  const ids = [machine.doc_id, machine.subject_id && `patient ${machine.subject_id}`];
  ids.push(machine.hadm_id && `admission ${machine.hadm_id}`, machine.date);
  byId("name").textContent = ids.filter(Boolean).join(", ");
  const probability = machine.ami_probability && `Probability ${Number(machine.ami_probability).toFixed(2)}.`;
  byId("reason").textContent = view.blind ? "" : [probability, machine.reason].filter(Boolean).join(" ");
  for (const row of verdictRows) {
    const field = row.dataset.field;
    const evidence = citations.filter(({ criterion }) => criterion === field).map(evidenceButton);
    if (field === "biomarker" && machine.biomarker_trend) evidence.push(`Serial values: ${machine.biomarker_trend}`);
    row.querySelector(".evidence").replaceChildren(...(view.blind ? [] : evidence));
  }
  byId("verdicts").scrollTop = 0;
  drawDecision();
}

function evidenceButton(citation) {
  return element("button", citation.text, { disabled: citation.doc === null, onclick: () => reveal(citation.mark) });
}

function drawDecision() {
  const item = view.selected;
  if (!item) return;
  for (const row of verdictRows) {
    const field = row.dataset.field;
    const value = standing(item, field);
    const menu = row.querySelector("select");
    menu.value = menu.dataset.value = value;
    const differs = !view.blind && value !== item.machine[field];
    row.querySelector(".was").textContent = differs ? `hetev: ${item.machine[field] || "none"}` : "";
  }
  const comment = item.decision.comment ?? "";
  if (byId("comment").value !== comment) byId("comment").value = comment;
  byId("status").textContent = statusLine(item);
  byId("status").dataset.value = cell(item, "review");
  byId("undo").disabled = !historyOf(item).undo.length;
  byId("redo").disabled = !historyOf(item).redo.length;
  byId("confirm").ariaPressed = item.notes.every(({ id }) => isCorrected(item, id));
}

function statusLine(item) {
  const { earlier, time, review, verdicts } = item.decision;
  const when = (moment) => (moment ? `, ${new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}` : "");
  if (isReviewed(item)) {
    const differs = review === "accepted" && FIELDS.some((field) => field in verdicts && verdicts[field] !== item.machine[field]);
    const remark = differs && !view.blind ? " This extraction's verdicts differ from those that you accepted." : "";
    const word = view.blind ? "Done" : { accepted: "Accepted", overruled: "Overruled" }[review];
    return `${word}${when(time)}.${remark}`;
  }
  if (!earlier) return "Open.";
  const before = earlier.verdicts?.ami ? ` You had AMI ${earlier.verdicts.ami}${when(earlier.time)}.` : "";
  return `The note has changed since you reviewed it.${before}`;
}

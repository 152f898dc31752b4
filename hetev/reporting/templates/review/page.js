"use strict";
// What every script of the page shares. Text from a note or a file only ever becomes a text node.

const byId = (id) => document.getElementById(id);
const SETUP = JSON.parse(byId("setup").textContent); // from review.py
const CHOICES = SETUP.choices; // the values of each verdict that a reviewer can give
const FIELDS = Object.keys(CHOICES);

const view = {
  reviewer: null,
  blind: false,
  listed: [], // the cases that pass the filters, in order
  selected: null,
};

const cases = [...document.querySelectorAll("script.case")].map((script) => {
  const [key, cells, cited, notes] = JSON.parse(script.textContent);
  return {
    key, // changes with the text of the case's notes
    machine: Object.fromEntries(SETUP.columns.map((name, at) => [name, cells[at]])),
    citations: cited.map(([criterion, verdict, text, doc, start, end]) => ({ criterion, verdict, text, doc, start, end })),
    notes: notes.map(([id, batch, position]) => ({ id, batch, position })),
    decision: {},
  };
});

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

const counted = (number) => number.toLocaleString("en");

// A problem stays until it is clicked away. A hint lasts until the next action.
function warn(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: false });
}

function hint(text) {
  byId("hint").textContent = text;
}

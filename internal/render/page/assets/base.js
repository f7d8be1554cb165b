// What every section uses. The scripts are joined in the order of their names, so this one is first.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const count = (n) => n.toLocaleString("en-US");
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const threadsIn = (variants) => sum(variants, (variant) => variant.threads.length);

// element makes an element. A child that is a string becomes text, never markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function button(className, label, onClick) {
  const made = element("button", className, label);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

// appendInPages draws a page of items, and a button for the next, so that no list is too long to be quick.
function appendInPages(parent, items, pageSize, draw, start = 0) {
  const drawn = items.slice(start, start + pageSize).map((item, i) => draw(item, start + i));
  parent.append(...drawn);
  const left = items.length - start - pageSize;
  if (left > 0) {
    const more = button("more", `Show ${count(Math.min(left, pageSize))} more of ${count(left)}`, () => {
      more.remove();
      const [first] = appendInPages(parent, items, pageSize, draw, start + pageSize);
      const stop = first.querySelector("summary") ?? Object.assign(first, { tabIndex: -1 });
      stop.focus();
    });
    parent.append(more);
  }
  return drawn;
}

// drawStack draws rows by their numbers, and highlights the hits among them.
function drawStack(stack, problem, hits = []) {
  const rowsPerPage = 400;
  let next = 0;
  const numbers = stack.map((row) => (data.rows[row].folded ? ((next += data.rows[row].folded), "") : String(next++)));
  const frames = element("div", "frames");
  appendInPages(frames, stack, rowsPerPage, (number, i) => {
    const row = data.rows[number];
    return element("div", `frame ${row.kind}${row.atFault ? " at-fault" : ""}${hits[number] ? " hit" : ""}`,
      element("span", "number", numbers[i]),
      element("span", "", element("span", "name", row.name)),
      element("span", "place", row.place, row.remarks && element("span", "remarks", row.remarks)),
      row.details && element("span", "details", row.details));
  });
  return element("div", "stack", frames, problem && element("p", "warning", `Incomplete: ${problem}`));
}

const drawTitledStack = ({ title, facts, stack, problem }) => element("div", "", element("h3", "", title, element("span", "quiet", facts)), drawStack(stack, problem));

// matcher returns a test of whether a text in lower case holds the query, in which * stands for any text.
function matcher(query) {
  const parts = query.split("*");
  return (text) => {
    let at = 0;
    return parts.every((part) => {
      const found = text.indexOf(part, at);
      at = found + part.length;
      return found >= 0;
    });
  };
}

const showThreads = (query) => document.dispatchEvent(new CustomEvent("find-threads", { detail: query }));

// explain shows what a cell of a graph stands for, while the pointer or the focus is on it.
function explain(cell, status, words) {
  cell.title = words;
  cell.setAttribute("aria-label", words);
  for (const event of ["pointerenter", "focus"]) cell.addEventListener(event, () => (status.textContent = words));
}

// moveFocus makes a graph one stop for the Tab key, at the given cell.
function moveFocus(graph, cell) {
  graph.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  cell.tabIndex = 0;
  cell.focus();
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = dark ? "light" : "dark";
});

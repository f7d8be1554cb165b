// A stack, wherever it is shown, and as text.

/**
 * frameText spells a row as a line of a thread dump, without its "at".
 * @param {Row} row
 */
function frameText({ name, place, remarks }) {
  const where = [place, remarks].filter(Boolean).join(", ");
  return where ? `${name} (${where})` : name;
}

/**
 * stackText spells a stack for a ticket or a chat. The search reads it back.
 * @param {string[]} heading
 * @param {number[]} stack
 * @param {string} [problem]
 */
function stackText(heading, stack, problem) {
  const lines = stack.map((number) => data.rows[number]).flatMap((row) => [
    row.kind === "fold" ? row.name : `at ${frameText(row)}${row.atFault ? "  <-- at fault" : ""}`,
    ...(row.details?.split("\n").map((line) => `- ${line}`) ?? []),
  ]);
  if (problem) lines.push(`… incomplete: ${problem}`);
  return `${[...heading, ...lines.map((line) => `    ${line}`)].join("\n")}\n`;
}

/**
 * copyButton makes a button that puts a text on the clipboard.
 * @param {string} label
 * @param {() => string} textOf
 */
function copyButton(label, textOf) {
  const noticeTime = 1500;
  const made = button("action", label, () => {
    // Unlike navigator.clipboard, this works wherever the page was put, as on a server with no TLS.
    const [text, done] = [textOf(), new AbortController()];
    document.addEventListener("copy", (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    }, { signal: done.signal });
    made.textContent = document.execCommand("copy") ? "Copied" : "The browser refuses";
    done.abort();
    setTimeout(() => (made.textContent = label), noticeTime);
  });
  return made;
}

/**
 * stackActions makes the buttons of a stack.
 * @param {string} id of the element that a link to it leads to
 * @param {() => string} textOf
 * @param {Child[]} more
 */
function stackActions(id, textOf, ...more) {
  const linkOf = () => {
    router.set(id, {});
    return location.href;
  };
  return element("div", "actions", ...more, copyButton("Copy stack", textOf), copyButton("Copy link", linkOf));
}

/**
 * setChanges returns the state that shows a set of threads, whatever was searched for before.
 * @param {number} set
 */
function setChanges(set) {
  return { set, q: "", filter: "", open: "" };
}

/**
 * setLink makes a link to a set of threads.
 * @param {Child} label
 * @param {number} set
 */
function setLink(label, set) {
  return router.link(label, "threads", setChanges(set));
}

/**
 * withLockLinks makes each address in a text lead to all who hold or wait for that lock.
 * @param {string} text
 * @param {boolean} toObjects adds a link to the lock's object
 */
function withLockLinks(text, toObjects) {
  return text.split(/(?<= )(0x[0-9a-f]+)\b/).flatMap((part, i) => (i % 2 === 0 ? [part] : [
    router.link(part, "threads", { q: part, set: "", filter: "", open: "" }),
    ...(toObjects ? [" ", router.link("(object)", "object", { at: part })] : []),
  ]));
}

/**
 * variablesLink leads to a thread's frames with their variables. Only the explorer has those.
 * @param {string} label
 * @param {number} number of the thread
 */
function variablesLink(label, number) {
  return data.explorer && router.link(label, "thread", { number });
}

/**
 * emptyFrames makes the list for some rows, whose names it aligns.
 * @param {Row[]} rows
 */
function emptyFrames(rows) {
  const frames = element("div", "frames");
  frames.style.setProperty("--longest", `${rows.reduce((most, row) => Math.max(most, row.folded ? 0 : row.name.length), 0) + 1}ch`);
  return frames;
}

/**
 * drawFrame draws a row as inline text, so that a selection is copied as a line for each.
 * @param {Row} row
 * @param {string} number
 * @param {{isHit?: boolean, unfold?: () => void, toObjects?: boolean}} [options]
 */
function drawFrame(row, number, { isHit, unfold, toObjects = data.explorer?.copied === false } = {}) {
  return element("div", `frame ${row.kind}${row.atFault ? " at-fault" : ""}${isHit ? " hit" : ""}`,
    element("span", "number", number),
    element("span", "call", unfold ? button("name", row.name, unfold) : element("span", "name", row.name)),
    (row.place || row.remarks) && " ",
    (row.place || row.remarks) && element("span", "place", row.place, row.remarks && element("span", "remarks", ` ${row.remarks}`)),
    row.details && element("div", "details", ...withLockLinks(row.details, toObjects && row.kind === "managed")));
}

/**
 * drawStack draws rows by their numbers.
 * @param {number[]} stack
 * @param {string} [problem]
 * @param {{hits?: Set<Row>, unfold?: () => void, whole?: Set<Row>}} [options] unfold shows the whole stack, of which this is the short form
 */
function drawStack(stack, problem, { hits, unfold, whole = new Set() } = {}) {
  const rowsPerPage = 400;
  const rows = stack.map((number) => data.rows[number]);
  let next = 0;
  const numbers = rows.map(({ folded }) => {
    next += folded ?? 1;
    return folded ? "" : String(next - 1);
  });
  const frames = emptyFrames(rows);
  appendInPages(frames, rows, rowsPerPage, (row, i) =>
    drawFrame(row, numbers[i], { isHit: hits?.has(row), unfold: row.folded && !whole.has(row) ? unfold : undefined }),
  rows.findIndex((row) => row.atFault || hits?.has(row)));
  return element("div", "stack", frames, problem && element("p", "warning", `Incomplete: ${problem}`));
}

/**
 * drawTitledStack draws the short form of a stack, which opens to the whole.
 * @param {TitledStack} titled
 * @param {string} id
 */
function drawTitledStack({ title, facts, stack, whole, of, set, problem }, id) {
  const made = Object.assign(element("div", "titled"), { id });
  const isShort = String(stack) !== String(whole);
  const toggle = folds.track(made, (open) => {
    const [shown, whose] = [open ? whole : stack, open && of ? `The whole stack is that of ${of}.` : ""];
    const switcher = button("action", open ? "Fewer frames" : "All frames", () => toggle());
    const hadFocus = made.contains(document.activeElement);
    made.replaceChildren(
      element("div", "stack-head",
        element("h3", "", set ? setLink(title, set) : title, element("span", "quiet", facts)),
        stackActions(id, () => stackText([title + facts, whose].filter(Boolean), shown, problem),
          set && variablesLink("Variables", data.sets[set - 1].threads[0]), isShort && switcher)),
      element("p", "members", whose),
      drawStack(shown, problem, { unfold: () => toggle(), whole: new Set(whole.map((number) => data.rows[number])) }));
    if (hadFocus) switcher.focus({ preventScroll: true });
  });
  return made;
}

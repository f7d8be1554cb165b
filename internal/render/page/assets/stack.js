// A stack, wherever it is shown.

/**
 * drawStack draws rows by their numbers, and highlights the hits among them.
 * @param {number[]} stack
 * @param {string} [problem]
 * @param {boolean[]} [hits]
 */
function drawStack(stack, problem, hits = []) {
  const rowsPerPage = 400;
  let next = 0;
  const numbers = stack.map((row) => {
    const { folded } = data.rows[row];
    next += folded ?? 1;
    return folded ? "" : String(next - 1);
  });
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

/** @param {TitledStack} titled */
function drawTitledStack({ title, facts, stack, problem }) {
  return element("div", "", element("h3", "", title, element("span", "quiet", facts)), drawStack(stack, problem));
}

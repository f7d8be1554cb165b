// Draws the blocks that a view is made of. The server has laid them out, and escaped their text.

/** @param {ViewLink} link */
const hrefOf = ({ name, args }) => router.href(name, args);

/** @param {Span} span */
function drawSpan({ text, style = "", link }) {
  if (link) return Object.assign(element("a", style, text), { href: hrefOf(link) });
  return style ? element("span", style, text) : text;
}

/** @param {Span[]} line */
const drawLine = (line) => line.map(drawSpan);

/** @param {ViewTable} table */
function drawTable({ columns, rows }) {
  const classes = columns.map(({ amount, minor }) => `${amount ? "amount" : "words"}${minor ? " minor" : ""}`);
  const hasShares = rows.some(({ share }) => share);
  const titles = columns.map(({ title, sorted, reversed }, i) => element("th", classes[i], drawSpan(title), sorted && (reversed ? " ▲" : " ▼")));
  const head = element("tr", "", ...titles, hasShares && element("th", "share", "Share"));
  const body = rows.map(({ cells, depth = 0, share = 0 }) => {
    const drawn = cells.map((cell, i) => element("td", classes[i], ...drawLine(cell)));
    drawn.forEach((cell, i) => (cell.dataset.title = columns[i].title.text));
    drawn[0].style.setProperty("--depth", String(depth));
    const bar = element("span", "bar");
    bar.style.width = `calc(${share} * (100% - 2.8rem))`; // the rest is for the number
    const percent = share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`;
    return element("tr", "", ...drawn, hasShares && element("td", "share", share > 0 && element("span", "quiet", percent), share > 0 && bar));
  });
  return element("table", "listing", columns.some(({ title }) => title.text) && element("thead", "", head), element("tbody", "", ...body));
}

/** @param {ViewFrame[]} frames */
function drawFramesWithLocals(frames) {
  const list = emptyFrames(frames.map(({ row }) => row));
  for (const { number, row, locals } of frames) {
    list.append(drawFrame(row, String(number), { toObjects: true }), locals ? element("div", "locals", drawTable(locals)) : "");
  }
  return element("div", "stack card padded", list);
}

/**
 * @param {ViewForm} form
 * @param {string} id tells its fields from those of the view's other forms, so that each gets its focus back
 */
function drawForm({ target, fields, submit }, id) {
  /** @type {HTMLInputElement[]} */
  const inputs = fields.map(({ key, value, example = "", switch: isSwitch }) => Object.assign(element("input", ""), { id: `${id}-${key}`, name: key },
    isSwitch ? { type: "checkbox", checked: value !== "" } : { value, placeholder: example, autocomplete: "off", autocapitalize: "off", spellcheck: false }));
  const form = element("form", "controls",
    ...fields.map(({ label }, i) => element("label", inputs[i].type, element("span", "", label), inputs[i])),
    submit && element("button", "action", submit));
  const values = () => Object.fromEntries(inputs.map((input) => [input.name, input.type === "checkbox" ? (input.checked ? "1" : "") : input.value]));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    explorer.go(target.name, { ...target.args, ...values() });
  });
  if (!submit) form.addEventListener("input", () => router.set(target.name, { ...values(), from: "" }, { typed: true }));
  return form;
}

/** @type {(pager: ViewPager, id: string) => HTMLElement} */
function drawPager({ text, previous, next, last, jump }, id) {
  /** @type {(label: string, link?: ViewLink) => Child} */
  const step = (label, link) => link && Object.assign(element("a", "action", label), { id: `${id}-${label}`, href: hrefOf(link) });
  return element("div", "pager", element("span", "quiet", text), step("Previous", previous), step("Next", next), step("Last", last), drawForm(jump, id));
}

/** @param {ViewTile[]} tiles */
function drawLinkedTreemap(tiles) {
  const [map, status] = [element("div", "treemap"), element("p", "status", "Choose a tile to see what it retains.")];
  // The table below has the same links for the keyboard.
  new ResizeObserver(() => drawTiles(map, status, tiles, (/** @type {ViewTile} */ { name, size }) => `${name}: ${size}`, ({ link }) => ({
    tile: link ? Object.assign(element("a", "tile"), { href: hrefOf(link), tabIndex: -1 }) : element("span", "tile"),
    isRest: !link || "by" in link.args,
  }))).observe(map);
  return element("div", "card padded", status, map);
}

/** @param {Block} block */
function drawBlock({ heading, text, quote, facts, trail, table, treemap, frames, form, pager }) {
  /** @type {(lines: Span[][]) => HTMLElement[]} */
  const items = (lines) => lines.map((line) => element("li", "", ...drawLine(line)));
  return element("div", "block",
    heading && element("h3", "", heading),
    text && element("p", "", ...drawLine(text)),
    quote && element("pre", "message", ...drawLine(quote)),
    facts && element("ul", "facts", ...items(facts)),
    trail && element("ol", "trail", ...items(trail)),
    table && element("div", `card${table.wide ? " scroller wide" : ""}`, drawTable(table)),
    treemap && drawLinkedTreemap(treemap),
    frames && drawFramesWithLocals(frames),
    form && drawForm(form, "form"),
    pager && drawPager(pager, `pager-${pager.jump.fields[0].key}`));
}

// The heap: a treemap of what retains the most, and a histogram by class.
(() => {
  if (!data.heap) return;
  const { classes, tiles } = data.heap;
  const classesPerPage = 100;
  const labelHeight = 24;
  const search = /** @type {HTMLInputElement} */ (byId("class-search"));
  const sorters = byId("histogram").querySelectorAll("button");

  /** @typedef {{x: number, y: number, width: number, height: number}} Area */

  /**
   * squarify cuts a rectangle into one for each item, by its bytes, as near to squares as rows of them allow.
   * @template {ClassCount} T
   * @param {T[]} items
   * @param {Area} area
   */
  function squarify(items, { x, y, width, height }) {
    const placed = [];
    const waiting = items.filter((item) => item.bytes > 0).sort((a, b) => b.bytes - a.bytes);
    const scale = (width * height) / sum(waiting, (item) => item.bytes);
    while (waiting.length > 0) {
      const side = Math.min(width, height);
      /** @param {T[]} row */
      const thickness = (row) => (sum(row, (item) => item.bytes) * scale) / side;
      /** @param {T[]} row */
      const worst = (row) => Math.max(...row.map((item) => (item.bytes * scale) / thickness(row) ** 2).map((ratio) => Math.max(ratio, 1 / ratio)));
      const row = waiting.splice(0, 1);
      while (waiting.length > 0 && worst([...row, waiting[0]]) <= worst(row)) row.push(...waiting.splice(0, 1));
      const across = thickness(row);
      let along = 0;
      for (const item of row) {
        const length = (item.bytes * scale) / across;
        placed.push(width >= height ? { item, x, y: y + along, width: across, height: length } : { item, x: x + along, y, width: length, height: across });
        along += length;
      }
      if (width >= height) [x, width] = [x + across, width - across];
      else [y, height] = [y + across, height - across];
    }
    return placed;
  }

  /** @type {(made: HTMLElement, area: Area) => HTMLElement} */
  function place(made, { x, y, width, height }) {
    Object.assign(made.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    return made;
  }

  /** @param {string} name */
  const shortName = (name) => name.replace(/\b(?:[a-z]\w*\.)+(?=[A-Z])/g, "");
  /** @param {ClassCount} item */
  const describe = (item) => `${item.name}: ${item.size} in ${counted(item.count, "object")}`;

  function showSuspect() {
    const suspect = tiles[Number(router.get("suspect"))] ?? tiles[0];
    if (!suspect) return;
    for (const tile of byId("treemap").querySelectorAll("button")) tile.ariaPressed = String(tiles[Number(tile.value)] === suspect);
    /** @type {(tag: "ol" | "ul", lines: string[]) => HTMLElement} */
    const list = (tag, lines) => element(tag, "", ...lines.map((line) => element("li", "", line)));
    byId("suspect").replaceChildren(element("h3", "", describe(suspect)), ...(suspect.loaders ?? []).map((line) => element("p", "warning", line)), suspect.path
      ? element("div", "halves",
        element("div", "", element("b", "", "Kept alive by"), list("ol", suspect.path)),
        element("div", "", element("b", "", "Holds"), list("ul", (suspect.contents ?? []).map(describe))))
      : element("p", "quiet", "Reachable objects that are spread over many small owners, or shared by several."));
  }

  /** @param {Area & {item: Tile}} area */
  function drawTile(area) {
    const [suspect, index] = [area.item, tiles.indexOf(area.item)];
    // A size that is cut short would read as another.
    const label = area.width > 12 + 9 * suspect.size.length && area.height > labelHeight &&
      element("span", "label", element("b", "", suspect.size), element("span", "", ` ${shortName(suspect.name)}`));
    const tile = button("tile", label, () => router.set("heap", { suspect: index || "" }));
    tile.value = String(index);
    tile.style.setProperty("--tone", suspect.path ? `var(--hue-${index % 5})` : "var(--quiet)");
    explain(tile, byId("treemap-status"), describe(suspect));
    const inside = { x: 2, y: labelHeight, width: area.width - 8, height: area.height - labelHeight - 6 };
    if (inside.width > 20 && inside.height > 16) {
      for (const part of squarify(suspect.contents ?? [], inside)) {
        const fits = part.width > 28 + 7 * part.item.size.length && part.height > 16;
        const made = place(element("span", "part", fits && `${part.item.size} ${shortName(part.item.name)}`), part);
        made.title = describe(part.item);
        tile.append(made);
      }
    }
    return place(tile, area);
  }

  function drawTreemap() {
    const map = byId("treemap");
    map.replaceChildren(...squarify(tiles, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }).map(drawTile));
    showSuspect();
  }

  const largest = classes.reduce((most, { bytes }) => Math.max(most, bytes), 1);

  // The key "order" names a column, with a "-" for the largest first.
  function order() {
    const key = /** @type {const} */ (["name", "count", "bytes"]).find((column) => router.get("order").replace(/^-/, "") === column);
    return key ? { key, sign: router.get("order") === key ? 1 : -1 } : { key: /** @type {const} */ ("bytes"), sign: -1 };
  }

  /** @param {ClassCount} row */
  function drawClass({ name, alias, count: objects, bytes, size }) {
    const bar = element("span", "bar");
    bar.style.width = `${(100 * bytes) / largest}%`;
    const row = element("tr", "", element("td", "name", name, alias && element("span", "quiet", ` ${alias}`)), element("td", "amount", count(objects)), element("td", "amount", size), element("td", "share", bar));
    row.title = `${count(bytes)} bytes`;
    return row;
  }

  function drawHistogram() {
    search.value = router.get("classes");
    const matches = matcher(search.value.trim().toLowerCase());
    const { key, sign } = order();
    const found = classes.filter(({ name, alias = "" }) => matches(name.toLowerCase()) || matches(alias.toLowerCase()))
      .sort((a, b) => sign * (Number(a[key] > b[key]) - Number(a[key] < b[key])));
    byId("classes").replaceChildren(...(found.length > 0 ? [] : [element("tr", "", element("td", "quiet", "No class matches."))]));
    appendInPages(byId("classes"), found, classesPerPage, drawClass);
    byId("histogram").scrollTop = 0;
    for (const sorter of sorters) sorter.parentElement?.setAttribute("aria-sort", sorter.value !== key ? "none" : sign > 0 ? "ascending" : "descending");
  }

  for (const sorter of sorters) {
    sorter.addEventListener("click", () => {
      const { key, sign } = order();
      const ascending = sorter.value === key ? sign < 0 : sorter.value === "name";
      router.set("heap", { order: ascending ? sorter.value : `-${sorter.value}` });
    });
  }
  search.addEventListener("input", () => router.set("heap", { classes: search.value }, { typed: true }));
  onWidth(byId("treemap"), drawTreemap);
  router.watch([], drawTreemap);
  router.watch(["suspect"], showSuspect);
  router.watch(["classes", "order"], drawHistogram);
})();

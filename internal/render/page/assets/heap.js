// The heap: a treemap of what retains the most, and a histogram by class.
(() => {
  if (!data.heap) return;
  const { classes, tiles } = data.heap;
  const classesPerPage = 100;

  /** @param {ClassCount} item */
  const describe = (item) => `${item.name}: ${item.size} in ${counted(item.count, "object")}`;

  function showSuspect() {
    const suspect = tiles[Number(router.get("suspect"))] ?? tiles[0];
    if (!suspect) return;
    for (const tile of byId("treemap").querySelectorAll("button")) tile.ariaPressed = String(tiles[Number(tile.value)] === suspect);
    /** @type {(tag: "ol" | "ul", lines: string[]) => HTMLElement} */
    const list = (tag, lines) => element(tag, "", ...lines.map((line) => element("li", "", line)));
    const title = data.explorer && suspect.address ? router.link(describe(suspect), "object", { at: suspect.address }) : describe(suspect);
    byId("suspect").replaceChildren(element("h3", "", title), ...(suspect.loaders ?? []).map((line) => element("p", "warning", line)), suspect.path
      ? element("div", "halves",
        element("div", "", element("b", "", "Kept alive by"), list("ol", suspect.path)),
        element("div", "", element("b", "", "Holds"), list("ul", (suspect.contents ?? []).map(describe))))
      : element("p", "quiet", "Reachable objects that are spread over many small owners, or shared by several."));
  }

  function drawTreemap() {
    drawTiles(byId("treemap"), byId("treemap-status"), tiles, describe, (suspect, index) => ({
      tile: Object.assign(button("tile", "", () => router.set("heap", { suspect: index || "" })), { value: String(index) }),
      isRest: !suspect.path,
    }));
    showSuspect();
  }

  onWidth(byId("treemap"), drawTreemap);
  router.watch([], drawTreemap);
  router.watch(["suspect"], showSuspect);
  if (data.explorer) return; // it has a view of the classes

  const search = /** @type {HTMLInputElement} */ (byId("class-search"));
  const sorters = byId("histogram").querySelectorAll("button");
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
  router.watch(["classes", "order"], drawHistogram);
})();

// The heap: a treemap of what retains the most, and a histogram by class.
(() => {
  if (!data.heap) return;
  const { classes, tiles } = data.heap;
  const classesPerPage = 100;
  const labelHeight = 24;
  let chosen = tiles[0];

  // squarify cuts a rectangle into one for each item, by its bytes, as near to squares as rows of them allow.
  function squarify(items, { x, y, width, height }) {
    const placed = [];
    const waiting = items.filter((item) => item.bytes > 0).sort((a, b) => b.bytes - a.bytes);
    const scale = (width * height) / sum(waiting, (item) => item.bytes);
    while (waiting.length > 0) {
      const side = Math.min(width, height);
      const thickness = (row) => (sum(row, (item) => item.bytes) * scale) / side;
      const worst = (row) => Math.max(...row.map((item) => (item.bytes * scale) / thickness(row) ** 2).map((ratio) => Math.max(ratio, 1 / ratio)));
      const row = [waiting.shift()];
      while (waiting.length > 0 && worst([...row, waiting[0]]) <= worst(row)) row.push(waiting.shift());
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

  function place(made, { x, y, width, height }) {
    Object.assign(made.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    return made;
  }

  const shortName = (name) => name.replace(/\b(?:[a-z]\w*\.)+(?=[A-Z])/g, "");
  const describe = (item) => `${item.name}: ${item.size} in ${counted(item.count, "object")}`;

  function showSuspect(suspect) {
    chosen = suspect;
    for (const tile of byId("treemap").children) tile.setAttribute("aria-pressed", tile.value === String(tiles.indexOf(suspect)));
    const list = (tag, lines) => element(tag, "", ...lines.map((line) => element("li", "", line)));
    byId("suspect").replaceChildren(element("h3", "", describe(suspect)), ...(suspect.loaders ?? []).map((line) => element("p", "warning", line)), suspect.path
      ? element("div", "halves",
        element("div", "", element("b", "", "Kept alive by"), list("ol", suspect.path)),
        element("div", "", element("b", "", "Holds"), list("ul", (suspect.contents ?? []).map(describe))))
      : element("p", "quiet", "Reachable objects that are spread over many small owners, or shared by several."));
  }

  function drawTile(area) {
    const suspect = area.item;
    const tile = button("tile", element("span", "label", element("b", "", suspect.size), ` ${shortName(suspect.name)}`), () => showSuspect(suspect));
    tile.value = tiles.indexOf(suspect);
    tile.style.setProperty("--tone", suspect.path ? `var(--hue-${tile.value % 5})` : "var(--quiet)");
    explain(tile, byId("treemap-status"), describe(suspect));
    const inside = { x: 2, y: labelHeight, width: area.width - 8, height: area.height - labelHeight - 6 };
    if (inside.width > 20 && inside.height > 16) {
      for (const part of squarify(suspect.contents ?? [], inside)) {
        const made = place(element("span", "part", part.width > 40 && part.height > 16 && `${shortName(part.item.name)} ${part.item.size}`), part);
        made.title = describe(part.item);
        tile.append(made);
      }
    }
    return place(tile, area);
  }

  function drawTreemap() {
    const map = byId("treemap");
    map.replaceChildren(...squarify(tiles, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }).map(drawTile));
    if (chosen) showSuspect(chosen);
  }

  const largest = classes.reduce((most, { bytes }) => Math.max(most, bytes), 1);
  let order = { key: "bytes", sign: -1 };

  function drawClass({ name, alias, count: objects, bytes, size }) {
    const bar = element("span", "bar");
    bar.style.width = `${(100 * bytes) / largest}%`;
    const row = element("tr", "", element("td", "name", name, alias && element("span", "quiet", ` ${alias}`)), element("td", "amount", count(objects)), element("td", "amount", size), element("td", "share", bar));
    row.title = `${count(bytes)} bytes`;
    return row;
  }

  function drawHistogram() {
    const matches = matcher(byId("class-search").value.trim().toLowerCase());
    const { key, sign } = order;
    const found = classes.filter(({ name, alias = "" }) => matches(name.toLowerCase()) || matches(alias.toLowerCase()))
      .sort((a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])));
    byId("classes").replaceChildren();
    appendInPages(byId("classes"), found, classesPerPage, drawClass);
    for (const sorter of byId("histogram").querySelectorAll("th button")) {
      sorter.parentElement.ariaSort = sorter.value !== key ? "none" : sign > 0 ? "ascending" : "descending";
    }
  }

  for (const sorter of byId("histogram").querySelectorAll("th button")) {
    sorter.addEventListener("click", () => {
      const key = sorter.value;
      order = { key, sign: key === order.key ? -order.sign : key === "name" ? 1 : -1 };
      drawHistogram();
    });
  }
  byId("class-search").addEventListener("input", drawHistogram);
  addEventListener("resize", drawTreemap);
  drawTreemap();
  drawHistogram();
})();

// A treemap, wherever it is shown.

/** @typedef {{x: number, y: number, width: number, height: number}} Area */

/**
 * squarify cuts a rectangle into one for each item, by its bytes, as near to squares as rows of them allow.
 * @template {{bytes: number}} T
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
function placeAt(made, { x, y, width, height }) {
  Object.assign(made.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return made;
}

/** @param {string} name */
function shortName(name) {
  return name.replace(/\b(?:[a-z]\w*\.)+(?=[A-Z])/g, "");
}

/**
 * drawTiles fills a map with a tile for each item, and each tile with its contents.
 * @template {{name: string, size: string, bytes: number}} Part
 * @template {Part & {contents?: Part[]}} Item
 * @param {HTMLElement} map
 * @param {HTMLElement} status says what the pointer is on
 * @param {Item[]} items
 * @param {(item: Part) => string} describe
 * @param {(item: Item, index: number) => {tile: HTMLElement, isRest: boolean}} make gives an empty tile; one that is the rest is grey
 */
function drawTiles(map, status, items, describe, make) {
  const labelHeight = 24;
  const width = map.clientWidth;
  map.replaceChildren(...squarify(items, { x: 0, y: 0, width, height: map.clientHeight }).map((area) => {
    const [item, index] = [area.item, items.indexOf(area.item)];
    const { tile, isRest } = make(item, index);
    // A size that is cut short would read as another.
    if (area.width > 12 + 9 * item.size.length && area.height > labelHeight) {
      tile.append(element("span", "label", element("b", "", item.size), element("span", "", ` ${shortName(item.name)}`)));
    }
    tile.style.setProperty("--tone", isRest ? "var(--quiet)" : `var(--hue-${index % 5})`);
    explain(tile, status, describe(item));
    const inside = { x: 2, y: labelHeight, width: area.width - 8, height: area.height - labelHeight - 6 };
    if (inside.width > 20 && inside.height > 16) {
      for (const part of squarify(item.contents ?? [], inside)) {
        const fits = part.width > 28 + 7 * part.item.size.length && part.height > 16;
        const made = placeAt(element("span", "part", fits && `${part.item.size} ${shortName(part.item.name)}`), part);
        made.title = describe(part.item);
        tile.append(made);
      }
    }
    // In shares of the width, a tile still fits when the map has shrunk and is not yet drawn again.
    Object.assign(placeAt(tile, area).style, { left: `${(100 * area.x) / width}%`, width: `${(100 * area.width) / width}%` });
    return tile;
  }));
}

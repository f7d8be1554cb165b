// The lock graph. Arrows lead up: from a thread to the lock that it waits for, and from a lock to its owner.
(() => {
  const graphsPerPage = 6;
  // The least width of a column with its gap, and of the margin for the edge that closes a cycle. See locks.css.
  const [columnWidth, closingWidth] = [254, 90];
  const [laneWidth, mostLanes] = [18, 5];

  /** @typedef {LockNode & {left: number, top: number, right: number, bottom: number, centre: number, middle: number}} Box */

  /** @type {(tag: string, attributes: Record<string, string | number>, text?: string) => Element} */
  function shape(tag, attributes, text) {
    const made = document.createElementNS(byId("arrowheads").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
    if (text) made.textContent = text;
    return made;
  }

  /** @param {HTMLElement} box */
  const sidesOf = ({ offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height }) =>
    ({ left, top, right: left + width, bottom: top + height, centre: left + width / 2, middle: top + height / 2 });
  /** @type {(path: string, inCycle?: boolean) => Element} */
  const arrow = (path, inCycle) => shape("path", { d: path, class: inCycle ? "edge deadlock" : "edge", "marker-end": inCycle ? "url(#red-head)" : "url(#head)" });

  /**
   * edge joins a box to its parent: straight up from a first child, and else to the parent's right side.
   * @param {Box} node
   * @param {Box} parent
   * @param {boolean} stacked all boxes are in one column, so the way leads through a lane at the right
   */
  function edge(node, parent, stacked) {
    const words = node.shared ? "read by" : node.lock ? "held by" : "waits for";
    const isReader = node.shared && !node.lock; // a further reader lies below its lock, so its arrow leads down
    const inLane = stacked && node.column !== parent.column;
    const x = inLane ? node.right - 30 : node.centre;
    const points = node.column === parent.column ? [[x, node.top - 2], [x, parent.bottom + 2]]
      : inLane ? [[x, node.top - 2], [x, node.top - 18], [parent.right + 14, node.top - 18], [parent.right + 14, parent.middle], [parent.right + 2, parent.middle]]
        : [[x, node.top - 2], [x, parent.middle], [parent.right + 2, parent.middle]];
    return [arrow(`M${(isReader ? points.reverse() : points).join(" ")}`, !isReader && node.inCycle && parent.inCycle),
      shape("text", { x: inLane ? x - 8 : x + 8, y: node.top - (inLane ? 8 : 13), "text-anchor": inLane ? "end" : "start" }, words)];
  }

  /**
   * closingEdge runs down the margin, from the root to the lock that it waits for.
   * @type {(root: Box, lock: Box, stacked: boolean) => Element[]}
   */
  function closingEdge(root, lock, stacked) {
    const x = root.left - (stacked ? 16 : 26);
    const label = stacked ? { x: x + 6, y: root.bottom + 24, "text-anchor": "start" } : { x: x - 6, y: (root.middle + lock.middle) / 2 + 4, "text-anchor": "end" };
    return [arrow(`M${root.left},${root.middle} H${x} V${lock.middle} H${lock.left - 2}`, root.inCycle), shape("text", label, "waits for")];
  }

  /**
   * lanesOf counts for each node the lanes at its right when all are in one column: one for each that branches, from the root to it.
   * @param {LockNode[]} nodes in which parents come first
   */
  function lanesOf(nodes) {
    const branching = new Set(nodes.slice(1).filter((node) => node.column !== nodes[node.parent].column).map((node) => node.parent));
    /** @type {number[]} */
    const lanes = [];
    nodes.forEach((node, i) => lanes.push(Math.min((lanes[node.parent] ?? 0) + Number(branching.has(i)), mostLanes)));
    return lanes;
  }

  /** @type {(node: LockNode, lanes: number) => HTMLElement} */
  function drawNode({ lock, inCycle, title, note, set, row, column }, lanes) {
    const made = button(`node${lock ? " lock" : ""}${inCycle ? " deadlock" : ""}`, element("b", "", title), () => router.go("threads", setChanges(set ?? 0)));
    made.append(element("span", "", note));
    made.disabled = !set;
    if (set) made.title = `Show ${data.sets[set - 1].title}`;
    made.style.setProperty("--area", `${row + 1} / ${column + 1}`);
    made.style.setProperty("--lanes", `${lanes * laneWidth}px`);
    return made;
  }

  /**
   * drawNodes has the browser fit the boxes to their text and to the card. The edges follow wherever they come to lie.
   * @param {LockGraph} graph
   */
  function drawNodes({ nodes, closing }) {
    const lanes = lanesOf(nodes);
    const [svg, boxes] = [shape("svg", { "aria-hidden": "true" }), nodes.map((node, i) => drawNode(node, lanes[i]))];
    const drawing = element("div", `drawing${closing ? " closed" : ""}`, svg, ...boxes);
    drawing.dataset.width = String((nodes[nodes.length - 1].column + 1) * columnWidth + (closing ? closingWidth : 0));
    fit(drawing);
    new ResizeObserver(() => {
      const [placed, stacked] = [nodes.map((node, i) => ({ ...node, ...sidesOf(boxes[i]) })), drawing.classList.contains("stacked")];
      svg.replaceChildren(...placed.slice(1).flatMap((node) => edge(node, placed[node.parent], stacked)), ...(closing ? closingEdge(placed[0], placed[closing], stacked) : []));
    }).observe(drawing);
    return drawing;
  }

  /**
   * fit puts the boxes in one column if there is no room for theirs.
   * @param {HTMLElement} drawing
   */
  function fit(drawing) {
    const onPhone = 480;
    drawing.classList.toggle("stacked", Math.max(Number(drawing.dataset.width), onPhone) > list.clientWidth);
  }

  /** @type {(graph: LockGraph, index: number) => HTMLElement} */
  function drawGraph(graph, index) {
    const { title, nodes, stacks, omitted, set } = graph;
    const [id, deadlock] = [ids[index], nodes[0].inCycle];
    const summary = element("summary", "", deadlock ? "Open the stacks of this cycle" : "Open the owner's stack");
    const all = set && setLink(`Show all ${counted(data.sets[set - 1].threads.length, "thread")}`, set);
    const made = element("div", `card padded lock-graph${deadlock ? " deadlock" : ""}`,
      element("h3", "", title),
      element("div", "scroller", drawNodes(graph)),
      element("p", "links", omitted && `${count(omitted)} more threads and locks are not drawn. `, all),
      stacks.length > 0 && folds.make(`${id}-stacks`, "", summary, () => element("div", "", ...stacks.map((stack, i) => drawTitledStack(stack, `${id}-stacks-${i}`)))));
    return Object.assign(made, { id });
  }

  const list = byId("lock-graphs");
  const ids = data.lockGraphs.map((_, i) => `lock-${i}`);
  folds.watchList([], "lock-", () => {
    list.replaceChildren();
    appendInPages(list, data.lockGraphs, graphsPerPage, drawGraph, folds.lastNamed(ids));
  });
  onWidth(list, () => /** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll(".drawing")).forEach(fit));
})();

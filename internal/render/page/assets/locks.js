// The lock graph. Arrows lead up: from a thread to the lock that it waits for, and from a lock to its owner.
(() => {
  const graphsPerPage = 6;

  function shape(tag, attributes, text) {
    const made = document.createElementNS(byId("arrowheads").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    if (text) made.textContent = text;
    return made;
  }

  const sidesOf = ({ offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height }) =>
    ({ left, top, right: left + width, bottom: top + height, centre: left + width / 2, middle: top + height / 2 });
  const arrow = (path, inCycle) => shape("path", { d: path, class: inCycle ? "edge deadlock" : "edge", "marker-end": inCycle ? "url(#red-head)" : "url(#head)" });

  function edge(node, parent) {
    const { centre: x, top: y } = node;
    const label = (text) => shape("text", { x: x + 8, y: y - 13 }, text);
    if (node.shared && !node.lock) { // a further reader lies below its lock, so its arrow leads down
      const start = node.column === parent.column ? `M${x},${parent.bottom}` : `M${parent.right},${parent.middle} H${x - 10} q10,0 10,10`;
      return [arrow(`${start} V${y - 2}`, false), label("read by")];
    }
    const path = node.column === parent.column ? `M${x},${y} V${parent.bottom + 2}` : `M${x},${y} V${parent.middle + 10} q0,-10 -10,-10 H${parent.right + 2}`;
    return [arrow(path, node.inCycle && parent.inCycle), label(node.shared ? "read by" : node.lock ? "held by" : "waits for")];
  }

  // The edge that closes a cycle runs down the margin, from the root to the lock that it waits for.
  function closingEdge(root, lock) {
    return [arrow(`M${root.left},${root.middle} h-16 q-10,0 -10,10 V${lock.middle - 10} q0,10 10,10 H${lock.left - 2}`, root.inCycle),
      shape("text", { x: root.left - 32, y: (root.middle + lock.middle) / 2 + 4, "text-anchor": "end" }, "waits for")];
  }

  function drawNode(node) {
    const made = button(`node${node.lock ? " lock" : ""}${node.inCycle ? " deadlock" : ""}`, element("b", "", node.title), () => router.go("threads", { q: node.query, filter: "" }));
    made.append(element("span", "", node.note));
    made.title = `${node.lock ? node.query : node.title}\n${node.note}`;
    made.style.gridArea = `${node.row + 1} / ${node.column + 1}`;
    return made;
  }

  // The browser fits the boxes to their text and to the card, and the edges follow wherever they come to lie.
  function drawNodes(nodes, closing) {
    const [svg, boxes] = [shape("svg", { "aria-hidden": true }), nodes.map(drawNode)];
    const drawing = element("div", `drawing${closing ? " closed" : ""}`, svg, ...boxes);
    new ResizeObserver(() => {
      const placed = nodes.map((node, i) => ({ ...node, ...sidesOf(boxes[i]) }));
      svg.replaceChildren(...placed.slice(1).flatMap((node) => edge(node, placed[node.parent])), ...(closing ? closingEdge(placed[0], placed[closing]) : []));
    }).observe(drawing);
    return drawing;
  }

  function drawGraph({ title, nodes, closing, stacks, omitted }) {
    const deadlock = nodes[0].inCycle;
    const details = element("details", "", element("summary", "", deadlock ? "Open the stacks of this cycle" : "Open the owner's stack"));
    details.addEventListener("toggle", () => details.append(...stacks.map(drawTitledStack)), { once: true });
    return element("div", `card padded lock-graph${deadlock ? " deadlock" : ""}`,
      element("h3", "", title),
      element("div", "scroller", drawNodes(nodes, closing)),
      omitted && element("p", "quiet", `${count(omitted)} more threads and locks are not drawn.`),
      stacks.length > 0 && details);
  }

  appendInPages(byId("lock-graphs"), data.lockGraphs, graphsPerPage, drawGraph);
})();

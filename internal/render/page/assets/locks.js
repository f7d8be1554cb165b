// The lock graph. Arrows lead up: from a thread to the lock that it waits for, and from a lock to its owner.
(() => {
  const box = { width: 270, height: 46, stepX: 300, stepY: 84, margin: 90 };
  const graphsPerPage = 6;

  function shape(tag, attributes, text) {
    const made = document.createElementNS(byId("arrowheads").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    if (text) made.textContent = text;
    return made;
  }

  const left = (node) => box.margin + node.column * box.stepX;
  const top = (node) => node.row * box.stepY;
  const arrow = (path, inCycle) => shape("path", { d: path, class: inCycle ? "edge deadlock" : "edge", "marker-end": inCycle ? "url(#red-head)" : "url(#head)" });

  function edge(node, parent) {
    const [x, y, toX, toY] = [left(node) + box.width / 2, top(node), left(parent) + box.width / 2, top(parent) + box.height];
    const path = x === toX ? `M${x},${y} V${toY + 2}` : `M${x},${y} V${toY - box.height / 2 + 10} q0,-10 -10,-10 H${left(parent) + box.width + 2}`;
    return [arrow(path, node.inCycle && parent.inCycle), shape("text", { x: x + 8, y: y - 13 }, node.lock ? "held by" : "waits for")];
  }

  // The edge that closes a cycle runs down the margin, from the root to the lock that it waits for.
  function closingEdge(root, lock) {
    const [y, toY] = [top(root) + box.height / 2, top(lock) + box.height / 2];
    return [arrow(`M${left(root)},${y} h-16 q-10,0 -10,10 V${toY - 10} q0,10 10,10 H${left(lock) - 2}`, root.inCycle),
      shape("text", { x: left(root) - 32, y: (y + toY) / 2 + 4, "text-anchor": "end" }, "waits for")];
  }

  function drawNode(node) {
    const made = button(`node${node.lock ? " lock" : ""}${node.inCycle ? " deadlock" : ""}`, element("b", "", node.title), () => showThreads(node.query));
    made.append(element("span", "", node.note));
    made.title = `${node.lock ? node.query : node.title}\n${node.note}`;
    Object.assign(made.style, { left: `${left(node)}px`, top: `${top(node)}px`, width: `${box.width}px`, height: `${box.height}px` });
    return made;
  }

  function drawGraph({ title, nodes, closing, stacks, omitted }) {
    const svg = shape("svg", { width: Math.max(...nodes.map(left)) + box.width, height: Math.max(...nodes.map(top)) + box.height, "aria-hidden": true });
    svg.append(...nodes.slice(1).flatMap((node) => edge(node, nodes[node.parent])), ...(closing ? closingEdge(nodes[0], nodes[closing]) : []));
    const deadlock = nodes[0].inCycle;
    const details = element("details", "", element("summary", "", deadlock ? "Open the stacks of this cycle" : "Open the owner's stack"));
    details.addEventListener("toggle", () => details.append(...stacks.flatMap(drawTitledStack)), { once: true });
    return element("div", `card padded lock-graph${deadlock ? " deadlock" : ""}`,
      element("h3", "", title),
      element("div", "scroller", element("div", "drawing", svg, ...nodes.map(drawNode))),
      omitted && element("p", "quiet", `${count(omitted)} more threads and locks are not drawn.`),
      stacks.length > 0 && details);
  }

  appendInPages(byId("lock-graphs"), data.lockGraphs, graphsPerPage, drawGraph);
})();

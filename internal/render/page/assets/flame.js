// The flame graph: every stack, merged from its oldest frame down.
const flame = (() => {
  const rowHeight = 20;
  // A cell narrower than this share of the graph, or deeper than this below the zoom, waits for a closer look.
  const narrowest = 0.003;
  const deepest = 100;
  const mostCells = 4000;

  const graph = byId("flame-graph");
  const status = byId("flame-status");
  const nodes = new Map();
  let marked = new Set();

  // A node lists the stacks that pass through it. Its children are worked out only when it is drawn.
  const variants = data.groups.flatMap((group) => group.variants);
  const root = {
    name: "all threads", kind: "system", depth: 0, weight: threadsIn(variants),
    stacks: variants.map((variant) => ({ weight: variant.threads.length, rows: rowsOf(variant) })),
  };

  function rowsOf({ stack, problem }) {
    const rows = stack.map((row) => data.rows[row]).filter((row) => row.kind !== "fold").reverse();
    return problem ? [{ name: "(incomplete)", kind: "system" }, ...rows] : rows;
  }

  function childrenOf(node) {
    if (node.children) return node.children;
    const byName = new Map();
    for (const stack of node.stacks) {
      const row = stack.rows[node.depth];
      if (!row) continue;
      if (!byName.has(row.name)) byName.set(row.name, { name: row.name, kind: row.kind, parent: node, depth: node.depth + 1, weight: 0, stacks: [] });
      const child = byName.get(row.name);
      child.weight += stack.weight;
      child.atFault ||= row.atFault;
      child.stacks.push(stack);
    }
    node.children = [...byName.values()].sort((a, b) => b.weight - a.weight || (a.name < b.name ? -1 : 1));
    return node.children;
  }

  // label drops the package, since a narrow cell shows only the start of a name.
  const label = (node) => (node.kind === "managed" ? node.name.replace(/^(?:\w+\.)+(?=[^.(]+\.[^.(]+(?:\(|$))/, "") : node.name);

  function drawCell(node, left, width) {
    const cell = button(`cell ${node.kind}${node.atFault ? " at-fault" : ""}`, label(node), () => moveFocus(graph, zoom(node)));
    cell.tabIndex = -1;
    Object.assign(cell.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${node.depth * rowHeight}px`, height: `${rowHeight}px` });
    explain(cell, status, `${node.name}: ${counted(node.weight, "thread")} (${((100 * node.weight) / root.weight).toFixed(1)}%)`);
    nodes.set(cell, node);
    node.cell = cell;
    return cell;
  }

  // zoom draws a node at full width, under its callers, and returns its cell.
  function zoom(top) {
    nodes.clear();
    for (let caller = top.parent; caller; caller = caller.parent) drawCell(caller, 0, 1);
    let bottom = top.depth;
    const queue = [{ node: top, left: 0 }];
    for (const { node, left } of queue) {
      drawCell(node, left, node.weight / top.weight || 1);
      bottom = node.depth;
      let next = left;
      for (const child of childrenOf(node)) {
        const width = child.weight / top.weight;
        if (width < narrowest || child.depth > top.depth + deepest || queue.length >= mostCells) break;
        queue.push({ node: child, left: next });
        next += width;
      }
    }
    graph.replaceChildren(...nodes.keys());
    graph.style.height = `${(bottom + 1) * rowHeight}px`;
    mark(marked);
    return top.cell;
  }

  // mark highlights the cells that have these names.
  function mark(names) {
    marked = names;
    for (const [cell, node] of nodes) cell.classList.toggle("hit", names.has(node.name));
  }

  graph.addEventListener("keydown", (event) => {
    const node = nodes.get(event.target);
    if (!node) return;
    const level = [...nodes.values()].filter((other) => other.depth === node.depth);
    const moves = {
      ArrowUp: () => node.parent?.cell,
      ArrowDown: () => node.children?.find((child) => nodes.has(child.cell))?.cell,
      ArrowLeft: () => level[level.indexOf(node) - 1]?.cell,
      ArrowRight: () => level[level.indexOf(node) + 1]?.cell,
      Escape: () => zoom(root),
    };
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    moveFocus(graph, moves[event.key]() ?? event.target);
  });

  zoom(root).tabIndex = 0;
  status.textContent = root.cell.title;
  return { mark };
})();

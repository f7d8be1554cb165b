// The flame graph: every stack, merged from its oldest frame down. What has no room is never dropped: a cell stands for it.
const flame = (() => {
  const rowHeight = 20;
  // The least width in pixels of a cell, and of one that the crashed thread passes through.
  const [narrowest, narrowestCrash] = [8, 120];
  // One view has at most so many rows below the zoom, rows above it, and cells.
  const [mostRows, mostCallers, mostCells] = [1000, 20, 4000];

  /** @typedef {Pick<Row, "name" | "kind" | "atFault">} Call */
  /** @typedef {{index: number, weight: number, crashed: boolean, rows: Call[]}} Stack */
  /**
   * A branch is the stacks that pass through a call, or the merged children of its parent from the index `from` on.
   * Its children are worked out only when it is drawn.
   * @typedef {Call & {depth: number, weight: number, crashed: boolean, stacks: Stack[], parent?: Branch, children?: Branch[], from?: number}} Branch
   */
  /** @typedef {{branch: Branch, row: number, left: number, width: number, above?: Cell, label?: string}} Place */
  /** @typedef {Place & {button: HTMLElement}} Cell */

  const graph = byId("flame-graph");
  const status = byId("flame-status");
  /** @type {Cell[]} */
  let cells = [];
  /** @type {Set<string>} */
  let marked = new Set();

  const stacks = data.groups.flatMap((group) => group.variants.map((variant) => ({ variant, crashed: group.class === "crashed" })))
    .map(({ variant, crashed }, index) => ({ index, crashed, weight: variant.threads.length, rows: callsOf(variant) }));
  const root = branchOf({ name: "all threads", kind: "system" }, stacks, undefined);
  let top = root;
  let graphWidth = 0;

  /** @type {(variant: Variant) => Call[]} */
  function callsOf({ stack, problem }) {
    const rows = stack.map((row) => data.rows[row]).filter((row) => row.kind !== "fold").reverse();
    return problem ? [{ name: "(incomplete)", kind: "system" }, ...rows] : rows;
  }

  /** @type {(call: Call, through: Stack[], parent: Branch | undefined) => Branch} */
  function branchOf({ name, kind, atFault }, through, parent) {
    const [weight, crashed] = [sum(through, (stack) => stack.weight), through.some((stack) => stack.crashed)];
    return { name, kind, atFault, parent, depth: parent ? parent.depth + 1 : 0, stacks: through, weight, crashed };
  }

  /** @param {Branch} branch */
  function childrenOf(branch) {
    if (branch.children) return branch.children;
    const { depth } = branch;
    /** @type {Map<string, Stack[]>} */
    const byName = new Map();
    for (const stack of branch.stacks.filter(({ rows }) => rows.length > depth)) {
      const { name } = stack.rows[depth];
      if (!byName.get(name)?.push(stack)) byName.set(name, [stack]);
    }
    branch.children = [...byName.values()]
      .map((through) => branchOf((through.find(({ rows }) => rows[depth].atFault) ?? through[0]).rows[depth], through, branch))
      .sort((a, b) => b.weight - a.weight || (a.name < b.name ? -1 : 1));
    return branch.children;
  }

  /**
   * merge makes one branch of the children from an index on. That of a crashed thread is never among them.
   * @param {Branch} parent
   * @param {number} from
   * @returns {Branch}
   */
  function merge(parent, from) {
    const children = childrenOf(parent).slice(from).filter(({ crashed }) => !crashed);
    const name = `${count(children.length)} narrow branches, merged`;
    return { ...branchOf({ name, kind: "fold" }, children.flatMap((child) => child.stacks), parent), depth: parent.depth, children, from };
  }

  /**
   * share divides the width of a cell among the children of its branch.
   * @param {Place} place
   */
  function share({ branch, width }) {
    const [children, pixel] = [childrenOf(branch), 1 / graphWidth];
    /** @param {Branch} child */
    const due = (child) => (width * child.weight) / branch.weight;
    // A zoom on merged branches must show some of them, however many they are.
    const least = branch === top && branch.from !== undefined ? 1 / (4 * narrowest * pixel) : 0;
    const narrow = children.filter((child, i) => i >= least && !child.crashed && due(child) < narrowest * pixel);
    const owner = branch.from !== undefined && branch.parent ? branch.parent : branch;
    const rest = narrow.length > 1 ? [merge(owner, childrenOf(owner).indexOf(narrow[0]))] : [];
    const merged = new Set(rest[0]?.children);
    const shown = [...children.filter((child) => !merged.has(child)), ...rest];

    const [crashes, others] = [shown.filter((child) => child.crashed), shown.filter((child) => !child.crashed)];
    const roomForCrash = (width - (others.length > 0 ? Math.min(narrowest * pixel, width / 10) : 0)) / crashes.length;
    /** @param {Branch} child */
    const wanted = (child) => (child.crashed
      ? Math.min(Math.max(due(child), Math.min(narrowestCrash * pixel, 0.3)), roomForCrash)
      : Math.max(due(child), (least ? 2 : 1) * narrowest * pixel));
    const scale = Math.min(1, (width - sum(crashes, wanted)) / sum(others, wanted));
    return shown.map((child) => ({ branch: child, width: wanted(child) * (child.crashed ? 1 : scale), widened: child.crashed && wanted(child) > 1.01 * due(child) }));
  }

  /**
   * labelOf drops the package, since a narrow cell shows only the start of a name.
   * @param {Branch} branch
   */
  const labelOf = ({ kind, name }) => (kind === "managed" ? name.replace(/^(?:\w+\.)+(?=[^.(]+\.[^.(]+(?:\(|$))/, "") : name);
  /** @param {Branch} branch */
  const describe = ({ name, weight, crashed, parent }) =>
    `${name}: ${counted(weight, "thread")} (${((100 * weight) / (root.weight || 1)).toFixed(1)}%)${crashed && parent ? `, ${weight > 1 ? "with " : ""}the crashed one` : ""}`;

  /**
   * addCell draws a branch, or with a label a cell that stands for rows which are left out, and zooms to the branch.
   * @param {Place} place
   */
  function addCell(place) {
    const { branch, row, left, width, label } = place;
    const kind = label ? "fold" : branch.kind;
    const made = button(`cell ${kind}${branch.atFault && !label ? " at-fault" : ""}${branch.crashed && branch.parent ? " on-crash" : ""}`, label ?? labelOf(branch), () => zoomTo(branch));
    made.tabIndex = -1;
    made.classList.toggle("blank", width * graphWidth < 3 * narrowest); // half a letter is only noise
    Object.assign(made.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${row * rowHeight}px`, height: `${rowHeight}px` });
    explain(made, status, label ? `${label}: choose this cell to see them` : describe(branch));
    cells.push({ ...place, button: made });
    return cells[cells.length - 1];
  }

  // addCallers draws what lies above the zoom, and returns the last of its cells.
  function addCallers() {
    const callers = [];
    for (let caller = top.parent; caller; caller = caller.parent) callers.push(caller);
    const skipped = callers.length > mostCallers + 2 ? callers.splice(mostCallers, callers.length - mostCallers - 1) : [];
    /** @type {Cell | undefined} */
    let above;
    for (const branch of callers.reverse()) {
      above = addCell({ branch, row: cells.length, left: 0, width: 1, above });
      if (branch === root && skipped.length > 0) above = addCell({ branch: skipped[0], row: 1, left: 0, width: 1, above, label: `… ${counted(skipped.length, "older frame")}` });
    }
    return above;
  }

  // The key "zoom" names a branch by one of its stacks and its depth, and a merged one also by its `from`.
  function zoomed() {
    const [index, depth, from] = router.get("zoom").split(".").map(Number);
    let branch = root;
    while (branch.depth < depth) {
      const next = childrenOf(branch).find((child) => child.stacks.includes(stacks[index]));
      if (!next) return branch;
      branch = next;
    }
    const merged = from >= 0 ? merge(branch, from) : branch;
    return merged.weight > 0 ? merged : branch;
  }

  /** @param {Branch} branch */
  function zoomTo(branch) {
    const parts = [branch.stacks[0]?.index, branch.depth, branch.from].filter((part) => part !== undefined);
    router.set("flame", { zoom: branch === root ? "" : parts.join(".") });
    moveFocus(graph, topCell().button);
  }

  const topCell = () => cells.find(({ branch, label }) => branch === top && !label) ?? cells[0];

  function draw() {
    const hadFocus = graph.contains(document.activeElement);
    [cells, top, graphWidth] = [[], zoomed(), graph.clientWidth || innerWidth];
    const above = addCallers();
    const queue = [addCell({ branch: top, row: cells.length, left: 0, width: 1, above })];
    const notes = { merged: 0, cut: 0, widened: false };
    for (const cell of queue) {
      const { branch, row } = cell;
      if (branch.from !== undefined && branch !== top) {
        notes.merged += branch.weight;
      } else if (childrenOf(branch).length > 0 && (row >= queue[0].row + mostRows || (cells.length >= mostCells && !branch.crashed))) {
        const below = branch.stacks.reduce((most, { rows }) => Math.max(most, rows.length), 0) - branch.depth;
        addCell({ ...cell, row: row + 1, above: cell, label: `… ${counted(below, "more row")}` });
        notes.cut++;
      } else {
        let { left } = cell;
        for (const child of share(cell)) {
          queue.push(addCell({ branch: child.branch, width: child.width, row: row + 1, left, above: cell }));
          left += child.width;
          notes.widened ||= child.widened;
        }
      }
    }
    const rows = cells[cells.length - 1].row + 1;
    graph.replaceChildren(...cells.map((cell) => cell.button));
    graph.style.height = `${rows * rowHeight}px`;
    topCell().button.tabIndex = 0;
    if (hadFocus) topCell().button.focus({ preventScroll: true });
    status.textContent = describe(top);
    byId("zoom-out").hidden = byId("zoom-reset").hidden = top === root;
    byId("flame-notes").textContent = [
      graph.offsetHeight > (graph.parentElement?.clientHeight ?? 0) + rowHeight && `The graph has ${count(rows)} rows: scroll within it for the rest.`,
      notes.merged && `${counted(notes.merged, "thread")} in branches too narrow to draw are merged into striped cells. Choose one to open it.`,
      notes.cut && `${notes.cut === 1 ? "One branch goes" : `${count(notes.cut)} branches go`} deeper than is drawn. Choose the striped cell at the end to go on.`,
      notes.widened && "The crashed thread, marked in red, is drawn wider than its share.",
    ].filter(Boolean).join(" ");
    mark(marked);
  }

  /**
   * mark highlights the cells that have one of these names, or stand for such a cell.
   * @param {Set<string>} names
   */
  function mark(names) {
    marked = names;
    for (const { branch, label, row, button: cell } of cells) {
      const standsIn = label ? row > 1 : branch.from !== undefined && branch !== top;
      const hit = standsIn && names.size > 0 ? branch.stacks.some(({ rows }) => rows.some(({ name }, i) => i >= branch.depth && names.has(name))) : !label && names.has(branch.name);
      cell.classList.toggle("hit", hit);
    }
  }

  graph.addEventListener("keydown", (event) => {
    const cell = cells.find((other) => other.button === event.target);
    if (!cell) return;
    const level = cells.filter(({ row }) => row === cell.row);
    /** @type {Record<string, Cell | undefined>} */
    const moves = {
      ArrowUp: cell.above, ArrowDown: cells.find(({ above }) => above === cell),
      ArrowLeft: level[level.indexOf(cell) - 1], ArrowRight: level[level.indexOf(cell) + 1],
    };
    if (!Object.hasOwn(moves, event.key) || event.altKey || event.metaKey) return; // with those, an arrow is Back or Forward
    event.preventDefault();
    moveFocus(graph, (moves[event.key] ?? cell).button);
  });
  byId("flame").addEventListener("keydown", (event) => event.key === "Escape" && zoomTo(root));
  byId("zoom-reset").addEventListener("click", () => zoomTo(root));
  byId("zoom-out").addEventListener("click", () => {
    let wider = top.parent ?? root;
    while (wider.parent && wider.weight === top.weight) wider = wider.parent;
    zoomTo(wider);
  });
  onWidth(graph, draw);
  router.watch(["zoom"], draw);
  return { mark };
})();

// The threads: their groups, the search and the filters, and the stacks beside the verdict.
(() => {
  const groupsPerPage = 40;
  const variantsPerPage = 10;
  const culpritsPerPage = 4;
  const mostMembers = 30;

  const search = byId("search");
  const rowText = data.rows.map((row) => [row.name, row.place, row.remarks, row.details].join(" ").toLowerCase());
  let filter = "all";
  let hits = [];

  const memberLabel = ({ name, main, id, tid, cpu }) =>
    [name ? `"${name}"` : main && "main thread", id && `#${id}`, tid && `(tid ${tid})`, cpu && `${cpu}% CPU`].filter(Boolean).join(" ");

  function drawMembers(members) {
    const more = members.length > mostMembers ? ` and ${count(members.length - mostMembers)} more` : "";
    return element("p", "members", members.slice(0, mostMembers).map(memberLabel).join(", ") + more);
  }

  // lazily fills a details element when it is first open.
  function lazily(details, open, draw) {
    const fill = () => details.children.length === 1 && details.append(draw());
    details.addEventListener("toggle", fill);
    if (open) fill();
    details.open = open;
    return details;
  }

  const drawVariant = ({ threads, stack, problem }) => element("div", "", drawMembers(threads), drawStack(stack, problem, hits));

  // drawVariants draws the commonest stack, and a line for each other that names a frame which sets it apart.
  function drawVariants([commonest, ...others]) {
    const body = element("div", "body", drawVariant(commonest));
    const common = new Set(commonest.stack.map((row) => data.rows[row].name));
    appendInPages(body, others, variantsPerPage, (variant) => {
      const apart = variant.stack.map((row) => data.rows[row].name).find((name) => !common.has(name));
      const frames = sum(variant.stack, (row) => data.rows[row].folded ?? 1);
      const summary = element("summary", "", `${counted(variant.threads.length, "thread")} with another stack, of ${counted(frames, "frame")}`,
        apart && element("code", "quiet", apart));
      return lazily(element("details", "variant", summary), false, () => drawVariant(variant));
    });
    return body;
  }

  function drawGroup({ group, variants }, open) {
    const partly = threadsIn(variants) < threadsIn(group.variants) ? `${count(threadsIn(variants))} of ` : "";
    const summary = element("summary", "",
      element("span", "title", partly + group.title),
      element("span", "state", group.state),
      element("span", "where", group.where));
    return lazily(element("details", `group ${group.class}`, summary), open, () => drawVariants(variants));
  }

  // select keeps the threads that pick returns for each variant, and the groups that then have any.
  const select = (pick) => data.groups
    .map((group) => ({ group, variants: group.variants.map((variant) => ({ ...variant, threads: pick(variant, group) })).filter(({ threads }) => threads.length > 0) }))
    .filter(({ variants }) => variants.length > 0);

  // find takes ids and addresses as jstack prints them too. One that names threads exactly finds only those.
  function find(typed) {
    const query = typed.replace(/^[nt]id=/, "").replace(/^<(0x[0-9a-f]+)>$/, "$1");
    const hex = /^0x[0-9a-f]+$/.test(query) && query.replace(/^0x0+/, "0x");
    const isNamed = ({ id, tid, addresses }) => query === `#${id}` || hex === `0x${tid?.toString(16)}` || addresses?.includes(hex);
    const named = select(({ threads }) => threads.filter(isNamed));
    const matches = matcher(query);
    hits = query ? rowText.map((text) => matches(text) || (hex && text.includes(hex))) : [];
    if (named.length > 0 || /^#\d+$/.test(query)) return named;
    return select(({ threads, stack }, { state, where }) => (matches(`${state} ${where}`.toLowerCase()) || stack.some((row) => hits[row])
      ? threads
      : threads.filter((member) => matches(memberLabel(member).toLowerCase()))));
  }

  function update() {
    const found = find(search.value.trim().toLowerCase()).filter(({ group }) => filter === "all" || group.class === filter);
    const list = byId("groups");
    list.replaceChildren(...(found.length ? [] : [element("p", "quiet", "No thread matches.")]));
    appendInPages(list, found, groupsPerPage, (item) => drawGroup(item, found.length <= 2));
    byId("matches").textContent = `${counted(sum(found, ({ variants }) => threadsIn(variants)), "thread")} in ${counted(found.length, "group")}`;
    for (const choice of byId("filters").children) choice.setAttribute("aria-pressed", choice.value === filter);
    flame.mark(new Set(data.rows.filter((_, i) => hits[i]).map((row) => row.name)));
  }

  function drawFilters() {
    for (const name of ["all", "crashed", "running", "blocked", "waiting", "runtime"]) {
      const total = sum(data.groups, (group) => (name === "all" || group.class === name ? threadsIn(group.variants) : 0));
      if (total === 0) continue;
      const choice = button("", `${name[0].toUpperCase()}${name.slice(1)} ${count(total)}`, () => {
        router.set("threads", { filter: filter === name || name === "all" ? "" : name });
      });
      choice.value = name;
      byId("filters").append(choice);
    }
  }

  search.addEventListener("input", () => router.set("threads", { q: search.value }, { typed: true }));
  router.watch(["q", "filter"], () => {
    [search.value, filter] = [router.get("q"), router.get("filter") || "all"];
    update();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("input")) {
      event.preventDefault();
      search.focus();
    }
  });
  appendInPages(byId("culprits"), data.culprits, culpritsPerPage, drawTitledStack);
  byId("likely").append(...data.likely.map(drawTitledStack));
  drawFilters();
})();

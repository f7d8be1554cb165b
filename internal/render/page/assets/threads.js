// The threads: their groups, the search and the filters, and the stacks beside the verdict.
(() => {
  const groupsPerPage = 40;
  const variantsPerPage = 10;
  const culpritsPerPage = 4;
  const notesPerPage = 3;
  const mostMembers = 30;
  // The query is kept in the URL, whose length browsers limit.
  const longestQuery = 100_000;

  const search = /** @type {HTMLInputElement} */ (byId("search"));
  /** @type {Set<Row>} */
  let hits = new Set();

  // What is shown of a group or a variant. Its id does not depend on the search, so that a link to it lasts.
  /** @typedef {Variant & {id: string}} ShownVariant */
  /** @typedef {{id: string, group: Group, variants: ShownVariant[]}} ShownGroup */

  /** @type {(member: Member) => Child} */
  const drawMember = (member) => variablesLink(memberLabel(member), member.number) ?? memberLabel(member);

  /**
   * @param {Member[]} members
   * @param {string} id
   */
  function drawMembers(members, id) {
    const made = Object.assign(element("p", "members"), { id });
    const hidden = members.length - mostMembers;
    const toggle = folds.track(made, (open) => {
      const switcher = button("inline", open ? "show fewer" : `and ${count(hidden)} more`, () => toggle());
      const hadFocus = made.contains(document.activeElement);
      made.replaceChildren();
      for (const member of open ? members : members.slice(0, mostMembers)) made.append(made.firstChild ? ", " : "", drawMember(member) || "");
      if (hidden > 0) made.append(" ", switcher);
      if (hadFocus) switcher.focus({ preventScroll: true });
    });
    return made;
  }

  /**
   * @param {ShownVariant} variant
   * @param {Group} group
   * @param {string} place the id to link to
   */
  function drawVariant({ id, threads, stack, problem }, { state }, place) {
    const holds = threads.flatMap((member) => (member.holds ?? []).map((line) => (threads.length > 1 ? `${memberLabel(member)} ${line}` : line)));
    const heading = () => {
      const [labels, more] = [threads.slice(0, mostMembers).map(memberLabel).join(", "), threads.length - mostMembers];
      const title = threads.length === 1 ? labels : `${counted(threads.length, "thread")}: ${labels}${more > 0 ? ` and ${count(more)} more` : ""}`;
      return [state ? `${title}, ${state}` : title, ...holds.map((line) => `    - ${line}`)];
    };
    const held = element("div", "holds");
    appendInPages(held, holds, variantsPerPage, (line) => element("div", "", ...withLockLinks(line, false)));
    return element("div", "",
      element("div", "stack-head", drawMembers(threads, `${id}-names`), stackActions(place, () => stackText(heading(), stack, problem), variablesLink("Variables", threads[0].number))),
      holds.length > 0 && held, drawStack(stack, problem, { hits }));
  }

  /**
   * drawVariants draws the commonest stack, and a line for each other that names a frame which sets it apart.
   * @param {ShownGroup} shown
   */
  function drawVariants({ id, group, variants: [commonest, ...others] }) {
    const body = element("div", "body", drawVariant(commonest, group, id));
    const common = new Set(commonest.stack.map((row) => data.rows[row].name));
    appendInPages(body, others, variantsPerPage, (variant) => {
      const apart = variant.stack.map((row) => data.rows[row].name).find((name) => !common.has(name));
      const frames = sum(variant.stack, (row) => data.rows[row].folded ?? 1);
      const summary = element("summary", "", `${counted(variant.threads.length, "thread")} with another stack, of ${counted(frames, "frame")}`,
        apart && element("code", "quiet", apart));
      return folds.make(variant.id, "variant", summary, () => drawVariant(variant, group, variant.id));
    }, folds.lastNamed(others.map((variant) => variant.id)));
    return body;
  }

  /**
   * @param {ShownGroup} shown
   * @param {boolean} open
   */
  function drawGroup(shown, open) {
    const { id, group, variants } = shown;
    const partly = threadsIn(variants) < threadsIn(group.variants) ? `${count(threadsIn(variants))} of ` : "";
    const summary = element("summary", "",
      element("span", "title", partly + group.title),
      element("span", "state", group.state),
      element("span", "where", group.where));
    return folds.make(id, `group ${group.class}`, summary, () => drawVariants(shown), open);
  }

  /**
   * groupsOf returns the groups and variants that have any of the threads, with only those.
   * @param {Thread[]} threads
   * @returns {ShownGroup[]}
   */
  function groupsOf(threads) {
    const wanted = new Set(threads.map(({ member }) => member));
    return data.groups.map((group, g) => ({
      id: `stack-${g}`,
      group,
      variants: group.variants.map((variant, v) => ({ ...variant, id: `stack-${g}-${v}`, threads: variant.threads.filter((member) => wanted.has(member)) }))
        .filter((variant) => variant.threads.length > 0),
    })).filter(({ variants }) => variants.length > 0);
  }

  // A new list starts with its groups as they are at first.
  const otherFolds = () => folds.listed().filter((id) => !/^-?stack-/.test(id)).join();

  /** @type {(text: string, label: string, changes: Changes) => HTMLElement} */
  const notice = (text, label, changes) => element("p", "notice", text, " ", button("inline", label, () => {
    router.set("threads", changes);
    byId("threads").focus({ preventScroll: true });
  }));

  function update() {
    const query = router.get("q");
    const set = data.sets[Number(router.get("set")) - 1];
    const filter = filters.find(({ value }) => value === router.get("filter")) ?? filters[0];
    if (search.value !== query) search.value = threadSearch.onOneLine(query);

    const found = threadSearch.find(query);
    const inSet = new Set(set?.threads);
    const chosen = found.threads.filter(({ member }) => !set || inSet.has(member.number));
    const shown = chosen.filter(({ group }) => filter.value === "all" || group.class === filter.value);
    const groups = groupsOf(shown);
    hits = found.hits;

    const [notices, hidden] = [byId("notices"), chosen.length - shown.length];
    notices.replaceChildren();
    if (set) notices.append(notice(`Showing only ${set.title}.`, "Show all threads", { set: "", open: otherFolds() }));
    if (hidden > 0 && (set || query.trim())) {
      notices.append(notice(`The filter "${filter.dataset.name}" hides ${counted(hidden, "matching thread")}.`, "Clear the filter", { filter: "" }));
    }
    if (query.length >= longestQuery) found.notes.unshift(`Only the first ${count(longestQuery)} characters are searched for.`);
    appendInPages(notices, found.notes, notesPerPage, (note) => element("p", "notice", note));

    const list = byId("groups");
    list.replaceChildren(...(groups.length > 0 ? [] : [element("p", "quiet", hidden > 0 ? "No thread matches both the search and the filter." : "No thread matches.")]));
    // Whoever chose a box or a link came for the stacks.
    const opened = set ? 6 : groups.length <= 2 ? 2 : 0;
    appendInPages(list, groups, groupsPerPage, (group, i) => drawGroup(group, i < opened), folds.lastNamed(groups.map(({ id }) => id)));
    byId("matches").textContent = `${counted(shown.length, "thread")} in ${counted(groups.length, "group")}`;
    for (const choice of filters) choice.ariaPressed = String(choice === filter);
    flame.mark(new Set([...hits].map((row) => row.name)));
  }

  const filters = ["all", "crashed", "running", "blocked", "waiting", "runtime"].flatMap((value) => {
    const total = sum(data.groups, (group) => (value === "all" || group.class === value ? threadsIn(group.variants) : 0));
    const name = value[0].toUpperCase() + value.slice(1);
    const choice = button("", `${name} ${count(total)}`, () => router.set("threads", { filter: value === "all" || router.get("filter") === value ? "" : value }));
    [choice.value, choice.dataset.name] = [value, name];
    return total > 0 || value === "all" ? [choice] : [];
  });

  /**
   * @param {string} name of the element, which starts the ids of its stacks
   * @param {TitledStack[]} stacks
   */
  function watchStacks(name, stacks) {
    const ids = stacks.map((_, i) => `${name}-${i}`);
    folds.watchList([], `${name}-`, () => {
      byId(name).replaceChildren();
      appendInPages(byId(name), stacks, culpritsPerPage, (stack, i) => drawTitledStack(stack, ids[i]), folds.lastNamed(ids));
    });
  }

  const onInput = () => router.set("threads", { q: search.value.slice(0, longestQuery), set: "", open: otherFolds() }, { typed: true });
  search.addEventListener("input", onInput);
  search.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    if (!/[\r\n]/.test(text)) return;
    event.preventDefault();
    search.setRangeText(threadSearch.onOneLine(text), search.selectionStart ?? 0, search.selectionEnd ?? 0, "end");
    onInput();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
      event.preventDefault();
      search.focus();
    }
  });
  byId("threads").tabIndex = -1;
  byId("filters").append(...filters);
  watchStacks("culprits", data.culprits);
  watchStacks("likely", data.likely);
  folds.watchList(["q", "filter", "set"], "stack-", update);
})();

// The threads: their groups, the search and the filters, and the stacks beside the verdict.
(() => {
  const groupsPerPage = 40;
  const mostMembers = 30;

  const search = byId("search");
  const rowText = data.rows.map((row) => [row.name, row.place, row.remarks, row.details].join(" ").toLowerCase());
  let filter = "all";
  let hits = [];

  const memberLabel = ({ name, id, tid, cpu }) =>
    [name && `"${name}"`, id && `#${id}`, tid && `(tid ${tid})`, cpu && `${cpu}% CPU`].filter(Boolean).join(" ");

  function drawMembers(members) {
    const more = members.length > mostMembers ? ` and ${count(members.length - mostMembers)} more` : "";
    return element("p", "members", members.slice(0, mostMembers).map(memberLabel).join(", ") + more);
  }

  function drawGroup({ group, members }, open) {
    const partly = members.length < group.threads.length ? `${count(members.length)} of ` : "";
    const details = element("details", `group ${group.class}`, element("summary", "",
      element("span", "title", partly + group.title),
      element("span", "state", group.state),
      element("span", "where", group.where)));
    const fill = () => {
      if (details.children.length === 1) details.append(element("div", "body", drawMembers(members), drawStack(group.stack, group.problem, hits)));
    };
    details.addEventListener("toggle", fill);
    if (open) fill();
    details.open = open;
    return details;
  }

  // matching returns the threads of a group that the query names: all of them, if it is in their stack.
  function matching(group, query) {
    if (/^#\d+$/.test(query)) return group.threads.filter((member) => `#${member.id}` === query);
    if (!query || group.stack.some((row) => hits[row]) || group.title.toLowerCase().includes(query)) return group.threads;
    return group.threads.filter((member) => memberLabel(member).toLowerCase().includes(query));
  }

  function update() {
    const query = search.value.trim().toLowerCase();
    hits = query ? rowText.map((text) => text.includes(query)) : [];
    const found = data.groups
      .filter((group) => filter === "all" || group.class === filter)
      .map((group) => ({ group, members: matching(group, query) }))
      .filter(({ members }) => members.length > 0);
    const list = byId("groups");
    list.replaceChildren(...(found.length ? [] : [element("p", "quiet", "No thread matches.")]));
    appendInPages(list, found, groupsPerPage, (item) => drawGroup(item, found.length <= 2));
    byId("matches").textContent = `${counted(sum(found, ({ members }) => members.length), "thread")} in ${counted(found.length, "group")}`;
    for (const choice of byId("filters").children) choice.setAttribute("aria-pressed", choice.value === filter);
    flame.mark(new Set(data.rows.filter((_, i) => hits[i]).map((row) => row.name)));
  }

  function drawFilters() {
    for (const name of ["all", "crashed", "running", "blocked", "waiting", "runtime"]) {
      const total = sum(data.groups, (group) => (name === "all" || group.class === name ? group.threads.length : 0));
      if (total === 0) continue;
      const choice = button("", `${name[0].toUpperCase()}${name.slice(1)} ${count(total)}`, () => {
        filter = filter === name ? "all" : name;
        update();
      });
      choice.value = name;
      byId("filters").append(choice);
    }
  }

  search.addEventListener("input", update);
  document.addEventListener("find-threads", ({ detail }) => {
    [search.value, filter] = [detail, "all"];
    update();
    byId("threads").scrollIntoView();
    search.focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("input")) {
      event.preventDefault();
      search.focus();
    }
  });
  byId("evidence").append(...data.evidence.flatMap(drawTitledStack));
  drawFilters();
  update();
})();

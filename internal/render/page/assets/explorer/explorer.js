// The explorer: asks the server for the view that the URL names, and shows it in place of the report.
const explorer = (() => {
  // An answer that comes sooner than this needs no notice.
  const patience = 200;
  const pollPause = 250;
  const mostRemembered = 200;
  const { views, keys, provisional, isDump } = /** @type {ExplorerData} */ (data.explorer);
  const reportTitle = document.title;
  const queryBox = /** @type {HTMLInputElement} */ (byId("query-box"));
  // The target does not change, so Back need not ask again, which a slow query would make slow.
  /** @type {Map<string, View>} */
  const remembered = new Map();
  /** @type {AbortController | undefined} */
  let asking;
  let [shownEarly, loading, polling, stepped] = [false, true, false, false];
  let [shownPlace, shownQuery] = ["", ""];

  /** @type {(path: string, signal?: AbortSignal) => Promise<unknown>} */
  async function ask(path, signal) {
    const response = await fetch(path, { signal }).catch(() => {
      throw new Error("corewalk does not answer. It may have been stopped.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  /**
   * go leads to a view or a section, and drops the arguments of the view before.
   * @param {string} place
   * @param {Changes} args
   */
  function go(place, args) {
    stepped = true;
    router.go(place, { ...Object.fromEntries(keys.map((key) => [key, ""])), ...args });
    if (byId("view").querySelector(".stopped") && !asking) show(); // the same again, after a failure
  }

  /** @param {string} text */
  const stopped = (text) => byId("view").replaceChildren(element("p", "stopped warning", text, " ", button("action", "Try again", show)));

  /** @param {View} view */
  function draw({ title, blocks, early = false }) {
    const [pane, before] = [byId("view"), document.activeElement];
    const focused = pane.contains(before) ? before?.id : "";
    const heading = Object.assign(element("h2", "", title), { tabIndex: -1 });
    pane.replaceChildren(heading, ...blocks.map(drawBlock));
    [document.title, shownEarly] = [title, early];
    const again = focused ? document.getElementById(focused) : null;
    if (again instanceof HTMLInputElement && before instanceof HTMLInputElement && again.type === "text" && !stepped) {
      again.value = before.value; // more may have been typed since
      again.setSelectionRange(before.selectionStart, before.selectionEnd);
    }
    if (stepped && !focused?.startsWith("pager-")) scrollTo(0, 0);
    if (again) again.focus({ preventScroll: !stepped });
    else if (stepped && before !== queryBox) heading.focus({ preventScroll: true });
    stepped = false;
  }

  async function show() {
    asking?.abort();
    const [place, own] = [router.get("#"), new AbortController()];
    const isView = views.includes(place);
    [byId("explorer").hidden, byId("waiting").hidden] = [!isView, true];
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = isView && link.getAttribute("href") === `#${place}` ? "page" : null;
    // A query goes with its answer, but one that is being typed stays.
    if (router.get("query") || queryBox.value.trim() === shownQuery) queryBox.value = router.get("query");
    shownQuery = router.get("query");
    byId("no-heap").hidden = isView; // a view that needs the heap says so itself
    if (!views.includes(shownPlace)) byId("view").replaceChildren();
    [shownPlace, asking, byId("view").ariaBusy] = [place, undefined, null];
    if (!isView) {
      [document.title, shownEarly, stepped] = [reportTitle, false, false];
      return;
    }
    const path = `view/${place}?${new URLSearchParams(keys.filter(router.get).map((key) => [key, router.get(key)]))}`;
    const known = remembered.get(path);
    if (known) return draw(known);

    [asking, byId("view").ariaBusy] = [own, "true"];
    const wasLoading = loading;
    const notice = setTimeout(() => {
      if (asking !== own) return;
      byId("waiting").hidden = false;
      poll();
    }, patience);
    try {
      const view = /** @type {View} */ (await ask(path, own.signal));
      if (!view.early) remembered.set(path, view);
      if (remembered.size > mostRemembered) remembered.delete([...remembered.keys()][0]);
      if (asking === own) draw(view);
    } catch (error) {
      if (asking === own) stopped(own.signal.aborted ? "Cancelled." : /** @type {Error} */ (error).message);
    }
    clearTimeout(notice);
    if (asking !== own) return;
    [asking, byId("view").ariaBusy, byId("waiting").hidden] = [undefined, null, true];
    if (shownEarly && wasLoading && !loading) show();
  }

  /** @param {Status} status */
  function drawStatus({ heap, step, share, problem }) {
    for (const bar of document.querySelectorAll("progress")) {
      if (share) bar.value = share;
      else bar.removeAttribute("value");
    }
    byId("loading-step").textContent = byId("waiting-step").textContent = step || "Working";
    byId("loading").hidden = heap !== "loading" && heap !== "indexing";
    byId("no-heap").textContent = problem ?? "";
    if (!loading || heap === "loading") return;
    loading = false;
    if (shownEarly && !asking) show();
    if (!provisional || (heap === "lacking" && !isDump)) return;
    if (navigator.userActivation.hasBeenActive) byId("verdict-ready").hidden = false;
    else location.reload();
  }

  // poll follows the server's progress for as long as there is any to show.
  async function poll() {
    if (polling) return;
    polling = true;
    try {
      do {
        drawStatus(/** @type {Status} */ (await ask("status")));
        await new Promise((resolve) => setTimeout(resolve, pollPause));
      } while (!byId("loading").hidden || asking);
    } catch (error) {
      [byId("loading").hidden, byId("no-heap").textContent] = [true, /** @type {Error} */ (error).message];
    }
    polling = false;
  }

  // This comes before the router, which would keep the arguments of the view before.
  document.addEventListener("click", (event) => {
    const fragment = event.target instanceof Element && event.target.closest('a[href^="#"]')?.getAttribute("href");
    if (!fragment || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const [place, query] = fragment.slice(1).split("?");
    if (!views.includes(place) && !views.includes(shownPlace)) return;
    event.preventDefault();
    go(place, Object.fromEntries(new URLSearchParams(query)));
  }, { capture: true });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && asking) asking.abort();
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
    if (event.key !== ":" && !(event.key === "/" && views.includes(shownPlace))) return;
    event.preventDefault();
    event.stopPropagation();
    const search = event.key === "/" && document.getElementById("form-text");
    const box = search instanceof HTMLInputElement ? search : queryBox;
    box.focus();
    box.select();
  }, { capture: true });
  byId("query-form").addEventListener("submit", (event) => {
    event.preventDefault();
    go("ask", { query: queryBox.value.trim() });
  });
  byId("cancel").addEventListener("click", () => asking?.abort());
  byId("verdict-ready").addEventListener("click", () => location.reload());
  router.watch(["#", ...keys], show);
  poll();
  return { go };
})();

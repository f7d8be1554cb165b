// What every section uses. The scripts are joined in the order of their names, so this one is first.
// Their types are in comments and in data.d.ts, and `make lint` checks them.
"use strict";

/** @typedef {Node | string | false | 0 | null | undefined} Child What is falsy is left out. */

/** @param {string} id of an element that the template always has */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {PageData} */
const data = JSON.parse(byId("data").textContent);

/** @param {number} n */
const count = (n) => n.toLocaleString("en-US");
/** @type {(n: number, noun: string) => string} */
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
/** @type {<T>(items: readonly T[], value: (item: T) => number) => number} */
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
/** @param {readonly Variant[]} variants */
const threadsIn = (variants) => sum(variants, (variant) => variant.threads.length);

/**
 * element makes an element. A child that is a string becomes text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * @param {string} className
 * @param {Child} label
 * @param {() => void} onClick
 */
function button(className, label, onClick) {
  const made = element("button", className, label);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** @typedef {Record<string, string | number>} Changes New values for keys of the state. An empty one removes its key. */

// The router keeps all that is worth returning to in the URL's fragment: #PLACE?key=value&key=value. PLACE is the id of
// the element to scroll to. A control only changes the state, and a watcher draws it, so a link, Back and Forward need
// no code of their own. Every link to a fragment adds its keys to the state, and leaves the others as they are.
const router = (() => {
  // Browsers refuse a page that rewrites its URL many times a second.
  const typingPause = 200;
  /** @type {{keys: string[], draw: () => void, drawn?: string}[]} */
  const watchers = [];
  let current = parse(location.hash);
  let typedKeys = "";
  let pendingWrite = 0;

  /** @param {string} fragment */
  function parse(fragment) {
    const [place, ...query] = fragment.slice(1).split("?");
    return { place, state: new URLSearchParams(query.join("?")) };
  }

  /** @type {(place: string, state: URLSearchParams) => string} */
  const format = (place, state) => `#${place}${state.size > 0 ? "?" : ""}${String(state).replaceAll("%2C", ",")}`;

  /** @param {string} key "#" stands for the place */
  const get = (key) => (key === "#" ? current.place : (current.state.get(key) ?? ""));

  function redraw() {
    for (const watcher of watchers) {
      const values = JSON.stringify(watcher.keys.map(get));
      if (values === watcher.drawn) continue;
      watcher.drawn = values;
      watcher.draw();
    }
  }

  // An entry of the history is marked once it has been seen: the browser then knows where to scroll on a return.
  const rewrite = () => history.replaceState("seen", "", location.hash || current.place ? format(current.place, current.state) : null);
  const scroll = () => current.place && document.getElementById(current.place)?.scrollIntoView();

  /**
   * set changes the state, as a step that Back undoes, and does not scroll.
   * @param {string} place
   * @param {Changes} changes
   * @param {{typed?: boolean}} [options] typed makes one step of a run of changes to the same keys
   */
  function set(place, changes, { typed = false } = {}) {
    const keys = typed ? Object.keys(changes).join() : "";
    const continues = typed && keys === typedKeys;
    clearTimeout(pendingWrite);
    if (typedKeys && !continues) rewrite();
    typedKeys = keys;
    const before = format(current.place, current.state);
    current.place = place;
    for (const [key, value] of Object.entries(changes)) {
      if (value === "") current.state.delete(key);
      else current.state.set(key, String(value));
    }
    const after = format(place, current.state);
    if (continues) pendingWrite = setTimeout(rewrite, typingPause);
    else if (after !== before) history.pushState("seen", "", after);
    redraw();
  }

  /**
   * go changes the state, and scrolls to the place.
   * @param {string} place
   * @param {Changes} [changes]
   */
  function go(place, changes = {}) {
    set(place, changes);
    scroll();
  }

  /** @type {(place: string, changes?: Changes) => string} */
  const href = (place, changes = {}) => format(place, new URLSearchParams(Object.entries(changes).map(([key, value]) => [key, String(value)])));

  /** @type {(label: Child, place: string, changes?: Changes) => HTMLAnchorElement} */
  const link = (label, place, changes) => Object.assign(element("a", "", label), { href: href(place, changes) });

  /**
   * watch has draw called once all scripts have run, and whenever one of the keys changes. Anyone can write a URL, so
   * draw must bear any value.
   * @param {string[]} keys
   * @param {() => void} draw
   */
  function watch(keys, draw) {
    watchers.push({ keys, draw });
  }

  function arrive() {
    const seen = history.state === "seen";
    clearTimeout(pendingWrite);
    [current, typedKeys] = [parse(location.hash), ""];
    redraw();
    if (seen) return;
    rewrite();
    scroll();
  }

  addEventListener("DOMContentLoaded", arrive);
  addEventListener("popstate", arrive);
  document.addEventListener("click", (event) => {
    const fragment = event.target instanceof Element && event.target.closest('a[href^="#"]')?.getAttribute("href");
    if (!fragment || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const { place, state } = parse(fragment);
    go(place, Object.fromEntries(state));
    const target = document.getElementById(place);
    if (target && target.tabIndex < 0) target.tabIndex = -1;
    target?.focus({ preventScroll: true }); // so that Tab goes on from there, as after any link
  });
  return { get, set, go, href, link, watch };
})();

// A fold is a part of the page that opens and closes. The key "open" lists the ids of those that were opened, and
// with a "-" those that were closed though they are open at first. The id of a fold within another starts with that one's.
const folds = (() => {
  /** @type {WeakMap<Element, () => void>} */
  const updaters = new WeakMap();
  const listed = () => router.get("open").split(",").filter(Boolean);

  /**
   * track calls draw now, and whenever the fold opens or closes. It returns the function that does that.
   * @param {HTMLElement} fold which has an id
   * @param {(open: boolean) => void} draw
   */
  function track(fold, draw, openAtFirst = false) {
    const mark = openAtFirst ? `-${fold.id}` : fold.id;
    let open = listed().includes(mark) !== openAtFirst;
    fold.dataset.fold = "";
    updaters.set(fold, () => open !== (listed().includes(mark) !== openAtFirst) && draw((open = !open)));
    draw(open);
    return () => {
      const others = listed().filter((other) => other !== fold.id && other !== `-${fold.id}`);
      router.set(fold.id, { open: (open === openAtFirst ? [...others, mark] : others).join() });
    };
  }

  /**
   * make makes a fold that is a details element.
   * @param {string} id
   * @param {string} className
   * @param {HTMLElement} summary
   * @param {() => Node} draw makes the content, when the fold is first open
   */
  function make(id, className, summary, draw, openAtFirst = false) {
    const details = Object.assign(element("details", className, summary), { id });
    const toggle = track(details, (open) => {
      details.open = open;
      if (open && details.children.length === 1) details.append(draw());
    }, openAtFirst);
    summary.addEventListener("click", (event) => {
      event.preventDefault();
      toggle();
    });
    return details;
  }

  /**
   * lastNamed returns the index of the last of some ids that the URL leads into, or -1.
   * @param {string[]} ids
   */
  function lastNamed(ids) {
    const named = [router.get("#"), ...listed()];
    return ids.findLastIndex((id) => named.some((name) => name === id || name.startsWith(`${id}-`)));
  }

  /**
   * watchList is router.watch for a list that is drawn in pages. It also draws when the URL leads to an item that is missing.
   * @param {string[]} keys
   * @param {string} prefix of the ids of the items
   * @param {() => void} draw
   */
  function watchList(keys, prefix, draw) {
    router.watch(keys, draw);
    router.watch(["#"], () => router.get("#").startsWith(prefix) && !document.getElementById(router.get("#")) && draw());
  }

  router.watch(["open"], () => document.querySelectorAll("[data-fold]").forEach((fold) => updaters.get(fold)?.()));
  return { track, make, listed, lastNamed, watchList };
})();

/**
 * appendInPages draws a page of items, and a button for the next, so that no list is too long to be quick.
 * @template T
 * @param {HTMLElement} parent
 * @param {readonly T[]} items
 * @param {number} pageSize
 * @param {(item: T, index: number) => HTMLElement} draw
 * @param {number} [needed] the index of an item that the first page must reach
 */
function appendInPages(parent, items, pageSize, draw, needed = 0) {
  /** @type {(start: number, end: number) => HTMLElement | undefined} */
  const appendPage = (start, end) => {
    const drawn = items.slice(start, end).map((item, i) => parent.appendChild(draw(item, start + i)));
    const left = items.length - end;
    if (left > 0) {
      const more = button("more", left > pageSize ? `Show ${count(pageSize)} more of ${count(left)}` : `Show ${count(left)} more`, () => {
        more.remove();
        const first = appendPage(end, end + pageSize);
        if (first) (first.querySelector("summary") ?? Object.assign(first, { tabIndex: -1 })).focus();
      });
      parent.append(more);
    }
    return drawn[0];
  };
  appendPage(0, Math.max(pageSize, needed + 1));
}

/**
 * matcher returns a test of whether a text in lower case holds the query, in which * stands for any text.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcher(query) {
  const parts = query.split("*");
  return (text) => {
    let at = 0;
    return parts.every((part) => {
      const found = text.indexOf(part, at);
      at = found + part.length;
      return found >= 0;
    });
  };
}

/**
 * explain shows what a cell of a graph stands for, while the pointer or the focus is on it.
 * @param {HTMLElement} cell
 * @param {HTMLElement} status
 * @param {string} words
 */
function explain(cell, status, words) {
  cell.title = words;
  cell.setAttribute("aria-label", words);
  for (const event of ["pointerenter", "focus"]) cell.addEventListener(event, () => (status.textContent = words));
}

/**
 * moveFocus makes a graph one stop for the Tab key, at the given cell.
 * @param {HTMLElement} graph
 * @param {HTMLElement} cell
 */
function moveFocus(graph, cell) {
  graph.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  cell.tabIndex = 0;
  cell.focus();
}

/**
 * onWidth calls draw whenever an element comes to have another width, as when it is shown after being hidden.
 * @param {HTMLElement} container
 * @param {() => void} draw
 */
function onWidth(container, draw) {
  let drawn = container.clientWidth;
  const update = () => container.clientWidth > 0 && drawn !== (drawn = container.clientWidth) && draw();
  new ResizeObserver(() => requestAnimationFrame(update)).observe(container); // an observer itself must not change sizes
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = dark ? "light" : "dark";
  withStorage((storage) => storage.setItem("theme", root.className));
});
withStorage((storage) => (document.documentElement.className = storage.getItem("theme") ?? ""));

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(sessionStorage);
  } catch {
    // A page in a sandbox has none.
  }
}

// @ts-check
// Every page works without this script. With it, times are in the reader's zone, the links that lead
// deeper into a tree open in place, and what was open is open again after Back or a click on a box.
"use strict";

{
  const source = /** @type {HTMLScriptElement} */ (document.currentScript).src;
  const path = new URL("..", source).pathname;
  document.cookie = `folderd_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=${path}; samesite=lax`;
}

/**
 * Fetches the page that a link leads to, and returns the rows of its tree. If that page has none, as
 * after an error or the end of a sign-in, the browser goes there instead.
 * @param {HTMLAnchorElement} link
 * @returns {Promise<Element[]>}
 */
async function rowsBehind(link) {
  if (link.ariaBusy) return [];
  link.ariaBusy = "true";
  const html = await fetch(link.href).then((reply) => reply.text(), () => "");
  link.ariaBusy = null;
  const tree = new DOMParser().parseFromString(html, "text/html").querySelector("#part .tree");
  if (!tree) {
    location.assign(link.href);
    return [];
  }
  for (const inner of tree.querySelectorAll("a")) inner.href = new URL(inner.getAttribute("href") ?? "", link.href).href;
  // A part of an outline repeats the row of its branch, which this page shows already.
  const list = tree.matches(".rooted") ? tree.querySelector("ul") : tree;
  return [...(list?.children ?? [])];
}

/**
 * Replaces a "Show more" link with the rows that it leads to.
 * @param {HTMLAnchorElement} link
 */
async function showMore(link) {
  const rows = await rowsBehind(link);
  if (rows.length === 0) return;
  const hadFocus = document.activeElement === link;
  link.closest("li")?.replaceWith(...rows);
  if (hadFocus && rows[0] instanceof HTMLElement) {
    rows[0].tabIndex = -1;
    rows[0].focus();
  }
}

/**
 * Shows or hides a folder's children, and fetches them the first time.
 * @param {HTMLAnchorElement} opener
 */
async function toggleFolder(opener) {
  const item = /** @type {HTMLLIElement} */ (opener.closest("li"));
  let children = item.querySelector("ul");
  if (children) {
    children.hidden = !children.hidden;
  } else {
    const rows = await rowsBehind(opener);
    if (rows.length === 0) return;
    children = item.appendChild(document.createElement("ul"));
    children.append(...rows);
  }
  opener.ariaExpanded = String(!children.hidden);
}

/**
 * Does what a click on a link or a summary does. A branch whose rows did not fit on the page fetches them.
 * @param {HTMLElement} control
 */
async function activate(control) {
  if (control instanceof HTMLAnchorElement) {
    return control.matches("[data-more]") ? showMore(control) : toggleFolder(control);
  }
  const details = /** @type {HTMLDetailsElement} */ (control.parentElement);
  details.open = !details.open;
  const link = details.querySelector(":scope > ul > .more:only-child > a");
  if (details.open && link instanceof HTMLAnchorElement) await showMore(link);
}

const controls = "a[data-more], a[data-open], summary";

/**
 * Names a control by the rows that lead to it, so that it can be found on a later copy of the page.
 * @param {Element} control
 * @returns {string}
 */
function keyOf(control) {
  const names = [control.closest("[id]")?.id, control.localName, control.className];
  for (let row = control.closest("li"); row; row = row.parentElement?.closest("li") ?? null) {
    names.push(row.querySelector(":scope > div .name, :scope > details > summary .name")?.textContent ?? "");
  }
  return JSON.stringify(names);
}

/**
 * @typedef {object} View What the reader has done to the page.
 * @property {string[]} clicked The keys of the controls, in order.
 * @property {number} [scroll]
 * @property {{index: number, top: number}} [box] The box that was clicked, and where it stood in the window.
 */

/** @type {View} */
const view = JSON.parse(sessionStorage.getItem(location.pathname) ?? "null") ?? history.state ?? { clicked: [] };
sessionStorage.removeItem(location.pathname);

/** @returns {HTMLElement[]} */
function boxes() {
  return [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".tick[name=untick]"))]
    .filter((box) => box.offsetParent && !box.closest("details:not([open])"));
}

async function restoreView() {
  const { box, scroll } = view;
  delete view.box;
  history.replaceState(view, "", location.href); // This also makes Back to the answer to a form a plain visit.
  for (const key of [...view.clicked]) {
    const control = [...document.querySelectorAll(controls)].find((c) => keyOf(c) === key);
    if (control instanceof HTMLElement) await activate(control);
  }
  const next = box && !document.querySelector("[role=alert]") && (boxes()[box.index] ?? boxes().at(-1));
  if (next) {
    next.focus({ preventScroll: true });
    scrollBy(0, next.getBoundingClientRect().top - box.top);
  } else if (scroll && view.clicked.length > 0) {
    scrollTo(0, scroll);
  }
}

document.addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches(".tick[name=untick]")) {
    const box = { index: boxes().indexOf(target), top: target.getBoundingClientRect().top };
    sessionStorage.setItem(location.pathname, JSON.stringify({ clicked: view.clicked, box }));
  }
  const control = target.closest(controls);
  if (control instanceof HTMLElement && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (!control.ariaBusy) view.clicked.push(keyOf(control));
    void activate(control);
  }
  view.scroll = scrollY;
  history.replaceState(view, "");
});

// A page that the browser has kept for Back may say what is no longer so.
addEventListener("pageshow", (event) => event.persisted && location.reload());

void restoreView();
